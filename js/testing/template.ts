import { describe, RipienoError } from "../error.ts";
import { parsed, type ScriptedRequest, spoken } from "./request.ts";

/** Finds a value by the keys after its name, and takes the keys that it uses off the list. */
type Source = (request: ScriptedRequest, keys: string[]) => string | undefined;

const SOURCES: Record<string, Source> = {
  agent: ({ agent }) => agent,
  name: ({ agent }) => agent.split("/").at(-1),
  model: ({ model }) => model,
  input: ({ input }) => input,
  heard: ({ messages }) =>
    messages.flatMap(({ role, text }) => (role === "user" ? spoken(text) : [])).join("\n"),
  tools: ({ tools }) => tools.join("\n"),
  output: ({ outputs }) => outputs.at(-1),
  outputs: ({ outputs }, keys) => (keys.length ? outputs[Number(keys.shift())] : outputs.join("\n")),
  results({ results, agent }, keys) {
    const child = keys.shift();
    if (child === undefined) return Object.values(results).join("\n\n");
    return results[child.startsWith("/") ? child : `${agent}/${child}`];
  },
};

function inlineCode(line: string): string {
  const longest = (line.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const [fence, gap] = ["`".repeat(longest + 1), longest ? " " : ""];
  return `${fence}${gap}${line.trim().replace(/\s+/g, " ")}${gap}${fence}`;
}

/** Each works on the lines that are not blank. */
const FILTERS: Record<string, (lines: string[], argument: string) => string[]> = {
  count: (lines) => [`${lines.length}`],
  first: (lines, count) => lines.slice(0, Number(count || 1)),
  last: (lines, count) => lines.slice(-Number(count || 1)),
  with: (lines, word) => lines.filter((line) => line.includes(word)),
  after: (lines, mark) =>
    lines.map((line) => (line.includes(mark) ? line.slice(line.indexOf(mark) + mark.length) : line)),
  trim: (lines) => lines.map((line) => line.trim()),
  code: (lines) => lines.map(inlineCode),
  cite: (lines) =>
    lines.map((line) =>
      line.replace(/^(.*?:\d+):(.*)/, (_, place, text) => `${inlineCode(text)} (${place})`),
    ),
  list: (lines) => lines.map((line) => `- ${line}`),
  join: (lines) => [lines.join(", ")],
  or: (lines, fallback) => (lines.length ? lines : [fallback]),
};

function named<T>(table: Record<string, T>, name: string, kind: string): T {
  if (Object.hasOwn(table, name)) return table[name] as T;
  throw new Error(`has the unknown ${kind} \`${name}\`; use ${Object.keys(table).join(", ")}`);
}

function fieldOf(json: string | undefined, keys: string[]): string | undefined {
  if (json === undefined || !keys.length) return json;
  let value = parsed(json);
  for (const key of keys) value = Object.getOwnPropertyDescriptor(Object(value), key)?.value;
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Reads what stands between the braces: `source.key.key | filter argument | filter`. */
function compile(expression: string): (request: ScriptedRequest) => string {
  const [path = "", ...stages] = expression.split("|").map((part) => part.trim());
  const [name = "", ...keys] = path.split(".");
  const source = named(SOURCES, name, "template value");
  const filters = stages.map((stage) => {
    const [word = ""] = stage.split(" ");
    return {
      word,
      filter: named(FILTERS, word, "template filter"),
      argument: stage.slice(word.length).trim(),
    };
  });
  return (request) => {
    const rest = [...keys];
    let value = fieldOf(source(request, rest), rest);
    if (value === undefined && !filters.some(({ word }) => word === "or")) {
      throw new Error(
        `The script uses {{${path}}}, which ${request.agent} does not have at step ${request.step + 1}.`,
      );
    }
    value ??= "";
    for (const { filter, argument } of filters)
      value = filter(
        value.split(/\r?\n/).filter((line) => line.trim()),
        argument,
      ).join("\n");
    return value;
  };
}

/** A copy of `value` with each template in its strings replaced. What is put in is never read as a template. */
function substitute(value: unknown, replace: (expression: string) => string): unknown {
  if (typeof value === "string") {
    return value.replace(/\\\{\{|\{\{([^{}]*)\}\}/g, (_, inner?: string) =>
      inner === undefined ? "{{" : replace(inner),
    );
  }
  if (Array.isArray(value)) return value.map((entry) => substitute(entry, replace));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, substitute(entry, replace)]));
}

export function checkTemplates(value: unknown, at: string): void {
  try {
    substitute(value, (expression) => compile(expression).name);
  } catch (error) {
    throw new RipienoError("invalid_config", `${at} ${describe(error)}`);
  }
}

export function fill<T>(value: T, request: ScriptedRequest): T {
  return substitute(value, (expression) => compile(expression)(request)) as T;
}
