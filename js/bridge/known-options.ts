import { RipienoError } from "../error.ts";

/** Refuses a misspelt option, as `createSession` does. The type keeps `known` complete. */
export function refuseUnknown<T extends object>(
  owner: string,
  options: T,
  known: Record<keyof T, true>,
): void {
  const unknown = Object.keys(options).find((key) => !Object.hasOwn(known, key));
  if (unknown === undefined) return;
  const message = `${owner} has no option \`${unknown}\`. It takes ${Object.keys(known).join(", ")}.`;
  throw new RipienoError("invalid_config", message);
}
