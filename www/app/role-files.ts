import type { RoleOptions } from "ripieno";

const KEYS = {
  description: "description",
  instructions: "developer_instructions",
  model: "model",
  reasoningEffort: "model_reasoning_effort",
  serviceTier: "service_tier",
  tools: "tools",
  nicknames: "nickname_candidates",
  forkTurns: "fork_turns",
} as const;

/** A role as the TOML file that `parseRoles` reads. JSON's strings, numbers and lists are TOML's too. */
export function roleFile(name: string, role: RoleOptions): string {
  const fields = Object.entries(KEYS).map(([option, key]) => [key, role[option as keyof typeof KEYS]]);
  return [["name", name], ...fields, ["sandbox_mode", role.readOnly ? "read-only" : undefined]]
    .flatMap(([key, value]) => (value === undefined ? [] : `${key} = ${JSON.stringify(value)}`))
    .join("\n");
}

export async function readRoleFiles(texts: string[]): ReturnType<typeof import("ripieno/roles").parseRoles> {
  const { parseRoles } = await import("ripieno/roles");
  return parseRoles(Object.fromEntries(texts.map((text, index) => [`agents/role-${index + 1}.toml`, text])));
}
