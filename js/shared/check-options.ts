import { RipienoError } from "../error.ts";

/** What an option must be, and the test for it. */
export type Rule = readonly [words: string, test: (value: never) => boolean];

export const FUNCTION: Rule = ["a function", (value) => typeof value === "function"];
export const TEXT: Rule = ["a string", (value) => typeof value === "string"];
export const COUNT: Rule = [
  "a whole number from 1 to 2,147,483,647",
  (value: number) => Number.isInteger(value) && value > 0 && value < 2 ** 31,
];

export type Rules = Record<string, Rule>;

function fail(owner: string, problem: string): never {
  throw new RipienoError("invalid_config", `${owner}: ${problem}.`);
}

/** Refuses a misspelt option, as `createSession` does. The type keeps `known` complete. */
export function refuseUnknown<T extends object>(
  owner: string,
  options: T,
  known: Record<keyof T, unknown>,
): void {
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(known, name));
  if (unknown !== undefined)
    fail(owner, `unknown option \`${unknown}\`. It has ${Object.keys(known).join(", ")}`);
}

/** Throws `invalid_config` for an option that is unknown, wrong, or `required` and missing. */
export function checkOptions(owner: string, options: unknown, required: Rules, optional: Rules): void {
  const given: Record<string, unknown> = { ...(options as object) };
  const rules = { ...required, ...optional };
  refuseUnknown(owner, given, rules);
  for (const [name, [words, test]] of Object.entries(rules)) {
    const value = given[name];
    if (value === undefined ? name in required : !test(value as never))
      fail(owner, `\`${name}\` must be ${words}`);
  }
}
