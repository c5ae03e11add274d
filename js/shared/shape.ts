// Checks for JSON that people write by hand. Each error names the place of the mistake.
import { RipienoError } from "../error.ts";

export type Check = (value: unknown, at: string) => void;

export function reject(at: string, problem: string): never {
  throw new RipienoError("invalid_config", `${at} ${problem}`);
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function must(test: (value: unknown) => boolean, expected: string): Check {
  return (value, at) => test(value) || reject(at, `must be ${expected}`);
}

export function listOf(check: Check): Check {
  return (value, at) => {
    if (!Array.isArray(value)) reject(at, "must be a list");
    for (const [index, entry] of value.entries()) check(entry, `${at}[${index}]`);
  };
}

export function objectOf(fields: Record<string, Check>, ...required: string[]): Check {
  return (value, at) => {
    if (!isObject(value)) reject(at, "must be an object");
    for (const [key, field] of Object.entries(value)) {
      if (!Object.hasOwn(fields, key))
        reject(at, `has the unknown key \`${key}\`; use ${Object.keys(fields).join(", ")}`);
      if (field !== undefined) fields[key]?.(field, `${at}.${key}`);
    }
    for (const key of required) if (value[key] === undefined) reject(at, `needs \`${key}\``);
  };
}

export const string = must((value) => typeof value === "string", "a string");
export const boolean = must((value) => typeof value === "boolean", "true or false");
export const amount = must((value) => Number.isFinite(value) && Number(value) >= 0, "a number, 0 or more");
