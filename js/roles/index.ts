import { instantiate } from "#glue/roles";
import { load } from "#wasm/roles";
import { RipienoError } from "../error.ts";
import type { Limits } from "../generated/types.ts";
import type { RoleOptions } from "../options.ts";

interface Extras {
  /** The limits that `config.toml` sets, for the `limits` option. */
  readonly limits: Partial<Pick<Limits, "maxThreads" | "maxDepth" | "maxTokens">>;
  /** What was left out, each with its file and line. */
  readonly warnings: string[];
}

/** The `roles` option. `limits` and `warnings` are not enumerable, so they do not count as roles. */
export type ParsedRoles = Record<string, RoleOptions> & Extras;

type Reply = { error: string } | (Extras & { roles: Record<string, RoleOptions> });

/** Reads the files of a Codex folder, given as texts by path. A broken file is an `invalid_config` error. */
export async function parseRoles(
  files: Record<string, string> | ReadonlyMap<string, string>,
): Promise<ParsedRoles> {
  if (typeof files !== "object" || files === null || Array.isArray(files)) {
    throw new RipienoError(
      "invalid_config",
      'parseRoles takes texts by path: { "agents/reviewer.toml": text }.',
    );
  }
  const entries: [string, string][] = files instanceof Map ? [...files] : Object.entries(files);
  for (const [path, text] of entries) {
    if (typeof text !== "string")
      throw new RipienoError("invalid_config", `${path}: pass the file's text, as a string.`);
  }
  const reply = JSON.parse(instantiate(await load()).parse_roles(entries.flat())) as Reply;
  if ("error" in reply) throw new RipienoError("invalid_config", reply.error);

  const { roles, ...extras } = reply;
  for (const [key, value] of Object.entries(extras)) {
    if (Object.hasOwn(roles, key)) {
      const advice = "Give it another `name` in its file.";
      throw new RipienoError(
        "invalid_config",
        `A role cannot be called \`${key}\`: parseRoles returns its own. ${advice}`,
      );
    }
    Object.defineProperty(roles, key, { value });
  }
  return roles as ParsedRoles;
}
