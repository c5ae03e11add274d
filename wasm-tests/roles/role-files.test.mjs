import assert from "node:assert/strict";
import { test } from "node:test";
import { createSession, tool } from "ripieno";
import { parseRoles } from "ripieno/roles";
import { scriptedModel } from "ripieno/testing";

const REVIEWER = `# Reads and reports.
description = "Finds faults."
model = "small"
model_reasoning_effort = "high"
service_tier = "priority"
sandbox_mode = "read-only"
nickname_candidates = ["Ada"]
developer_instructions = """
Read closely.
Quote the line.
"""
`;

const reviewer = {
  description: "Finds faults.",
  instructions: "Read closely.\nQuote the line.",
  model: "small",
  reasoningEffort: "high",
  serviceTier: "priority",
  nicknames: ["Ada"],
  readOnly: true,
};

const refused = (files, message) =>
  assert.rejects(parseRoles(files), { name: "RipienoError", code: "invalid_config", message });

test("the result is the `roles` option, and its settings reach the child's request", async (t) => {
  const roles = await parseRoles({
    "config.toml": "[agents]\nmax_threads = 2",
    "agents/reviewer.toml": REVIEWER,
  });
  const calls = [
    { name: "spawn_agent", arguments: { message: "Review.", agent_type: "reviewer" } },
    { name: "wait_agent" },
  ];
  const model = scriptedModel({ "/root": [{ calls }, "Done."], "/root/*": ["Fine."] });
  const tools = {
    read: tool({ description: "Reads.", readOnly: true, execute: () => "" }),
    write: tool({ description: "Writes.", readOnly: false, execute: () => "" }),
  };
  const session = await createSession({ model, tools, roles, limits: roles.limits });
  t.after(() => session.close());
  await session.run("Go.");

  const request = model.requests.find(({ agent }) => agent !== "/root");
  assert.equal(request.model, "small");
  assert.equal(request.body.reasoning_effort, "high");
  assert.match(request.instructions, /Read closely\.\nQuote the line\./);
  assert.deepEqual(
    request.tools.filter((name) => name in tools),
    ["read"],
  );
  assert.equal(session.agents()[1].nickname, "Ada");
  assert.equal(session.state().limits.maxThreads, 2);
});

test("a name defaults to the file's, and an empty file is a role", async () => {
  const roles = await parseRoles({ "agents/plain.toml": "", "agents/team/x.toml": 'name = "named"' });
  assert.deepEqual(roles, { named: {}, plain: {} });
  assert.deepEqual([roles.warnings, roles.limits], [[], {}]);
});

test("a role is declared under `agents` or `agent_roles`, and its file wins", async () => {
  const config = `
[agents.a]
description = "Declared."
nickname_candidates = ["Bo"]
config_file = "./agents/other.toml"
[agent_roles.b]
description = "Loses."
config_file = "../shared/b.toml"
[agents.c]
description = "No file."
[agents.d]
description = "Joins its file."
[agents.e]
config_file = 'C:\\Users\\me\\.codex\\roles\\e.toml'
`;
  const roles = await parseRoles({
    ".codex/config.toml": config,
    ".codex/agents/other.toml": 'model = "a"',
    "shared/b.toml": 'description = "Wins."',
    ".codex/agents/d.toml": 'model = "d"',
    ".codex/roles/e.toml": 'fork_turns = 2\ntools = ["read"]',
  });
  assert.deepEqual(roles, {
    a: { description: "Declared.", model: "a", nicknames: ["Bo"] },
    b: { description: "Wins." },
    c: { description: "No file." },
    d: { description: "Joins its file.", model: "d" },
    e: { forkTurns: 2, tools: ["read"] },
  });
  assert.deepEqual(roles.warnings, []);
});

test("limits are read in each of Codex's spellings", async () => {
  const cases = [
    ["[agents]\nmax_threads = 4\nmax_depth = 2", { maxThreads: 4, maxDepth: 2 }],
    ["agents.max_concurrent_threads_per_session = 1_0", { maxThreads: 10 }],
    ["[features.multi_agent_v2]\nmax_concurrent_threads_per_session = 4", { maxThreads: 3 }],
    ["[features.multi_agent_v2]\nmax_concurrent_threads_per_session = 1", { maxDepth: 0 }],
    ["[features.rollout_budget]\nenabled = true\nlimit_tokens = 50000", { maxTokens: 50000 }],
    ["[features.rollout_budget]\nlimit_tokens = 50000\nenabled = false", {}],
  ];
  for (const [config, limits] of cases)
    assert.deepEqual((await parseRoles({ "config.toml": config })).limits, limits);
});

test("a whole Codex folder loads, with a warning for what is not used and no secret in it", async () => {
  const roles = await parseRoles({
    "home/config.toml":
      'model = "big"\n[agents]\njob_max_runtime_seconds = 9\n[mcp_servers.docs]\nurl = "https://SECRET"',
    "home/auth.json": '{"key": "SECRET"}',
    "home/agents/a.toml":
      'base_url = "https://SECRET"\napi_key = "SECRET"\n[model_providers.x]\nenv_key = "SECRET"\n[tools]',
    "home/agents/._a.toml": "\0\u0005",
    "home/agents/b.toml.txt": "",
    "home/plugins/cache/p/agents/c.toml": "not TOML",
    "home/plugins/cache/p/config.toml": "not TOML",
  });
  assert.deepEqual(roles, { a: {} });
  assert.deepEqual(roles.warnings, [
    "home/config.toml:1: `model` is ignored: Ripieno does not use it",
    "home/config.toml:3: `agents.job_max_runtime_seconds` is ignored: Ripieno does not use it",
    "home/config.toml:4: `mcp_servers` is ignored: Ripieno does not use it",
    "home/agents/a.toml:1: `base_url` is ignored: a role file cannot set a URL or a key",
    "home/agents/a.toml:2: `api_key` is ignored: a role file cannot set a URL or a key",
    "home/agents/a.toml:3: `model_providers` is ignored: a role file cannot set a URL or a key",
    "home/agents/a.toml:5: `tools` is ignored: Ripieno does not use it",
    "home/agents/b.toml.txt: not read. A role is a .toml file in `agents`, or one that a `config_file` names",
  ]);
});

test("a file as Windows or a hand writes it gives the same role", async () => {
  const typed = REVIEWER.replace('sandbox_mode = "read-only"', 'Sandbox-Mode = " Read-Only"').replace(
    "high",
    "High",
  );
  const cases = [
    { "agents/reviewer.toml": `\uFEFF${REVIEWER.replaceAll("\n", "\r\n")}\r\n\r\n` },
    { "C:\\me\\.codex\\Agents\\reviewer.TOML": typed },
    new Map([["reviewer.toml", REVIEWER]]),
  ];
  for (const files of cases) assert.deepEqual(await parseRoles(files), { reviewer });
});

test("a broken file is an error with its name and line", async () => {
  const cases = [
    ['model = "a"\n\napi_key = SECRET', /^agents\/x\.toml:3: not valid TOML: (?!.*SECRET)/],
    ["\nmodel = 5", /^agents\/x\.toml:2: `model` must be a string/],
    ['nickname_candidates = "Ada"', /:1: `nickname_candidates` must be a list of names/],
    ['sandbox_mode = "readonly"', /:1: `sandbox_mode` must be read-only, /],
    ["fork_turns = 0", /:1: `fork_turns` must be "all", "none" or a number/],
    [`a = ${"[".repeat(100_000)}`, /^agents\/x\.toml:1: not valid TOML/],
    [`[${"a.".repeat(100_000)}a]`, /^agents\/x\.toml(:1)?: not valid TOML/],
    ["#".repeat(5_000_000), /larger than 4 MiB/],
  ];
  for (const [text, message] of cases) await refused({ "agents/x.toml": text }, message);
  await refused(
    { "config.toml": "[agents]\nmax_threads = 0" },
    /^config\.toml:2: `agents\.max_threads` must be a whole number, 1/,
  );
  await refused(
    { "config.toml": '[agents.a]\nconfig_file = "a.toml"' },
    /^config\.toml:2: .* a\.toml, which is not among/,
  );
  await refused(
    { "agents/a.toml": "", "agents/b.toml": 'name = "a"' },
    /^agents\/b\.toml: .* also defined by agents\/a\.toml/,
  );
  await refused({ "agents/a.toml": new Uint8Array() }, /^agents\/a\.toml: pass the file's text/);
});

test("a role's name cannot hide the limits or change the result's prototype", async () => {
  await refused({ "agents/limits.toml": "" }, /cannot be called `limits`/);
  const roles = await parseRoles({ "agents/__proto__.toml": 'model = "a"' });
  assert.deepEqual(Object.keys(roles), ["__proto__"]);
  assert.equal(roles.model, undefined);
});
