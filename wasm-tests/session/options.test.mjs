import assert from "node:assert/strict";
import { test } from "node:test";
import { createSession } from "ripieno";
import { memoryStore } from "ripieno/stores";
import { scriptedModel } from "ripieno/testing";
import { z } from "zod";
import { startModelServer } from "../support/model-server.mjs";
import { always, call, failure, fanOut, gate, next, open, settled } from "./support.mjs";

const KEY = "sk-0123456789-SECRET";
const lookup = { description: "Looks.", execute: () => "found" };

/** Valid options of every kind, with `value` put at `path`. */
function withOption(path, value) {
  const options = {
    model: { ...scriptedModel([]), headers: {} },
    models: { fast: { api: "chat", name: "fast" } },
    tools: { lookup: { ...lookup } },
    roles: { critic: {} },
    limits: {},
    retry: {},
    prompts: {},
  };
  const keys = path.split(".");
  keys.slice(0, -1).reduce((parent, key) => parent[key], options)[keys.at(-1)] = value;
  return options;
}

const under = (parent, names) => names.split(" ").map((name) => `${parent}${name}`);
const PLAIN = [
  ...under("", "model models instructions prompts tools rootTools roles agentTools delegation"),
  ...under("", "hideSpawnSettings forkTurns limits retry history store seed"),
  ...under("model.", "api name baseUrl dangerouslyAllowBrowser contextWindow maxOutputTokens"),
  ...under("model.", "reasoningEffort serviceTier"),
  ...under("tools.lookup.", "description parameters readOnly timeoutMs"),
  ...under("roles.critic.", "description instructions model reasoningEffort serviceTier tools readOnly"),
  ...under("roles.critic.", "nicknames forkTurns"),
  ...under("limits.", "maxDepth maxThreads onFull maxSpawns maxRequests maxTokens maxResultChars"),
  ...under("limits.", "maxDeliveryChars maxToolOutputBytes maxSessionBytes"),
  ...under("retry.", "maxAttempts baseDelayMs idleTimeoutMs"),
  ...under("prompts.", "root child delegation plan review compaction"),
];
const FUNCTIONS = [
  "beforeRequest",
  ...under("model.", "apiKey headers fetch"),
  ...under("tools.lookup.", "execute needsApproval attach"),
];
const refused = (path, value, pattern = new RegExp(path.split(".").at(-1))) =>
  failure(createSession(withOption(path, value)), "invalid_config", pattern);

test("only `model` is required, and the limits have their documented defaults", async (t) => {
  await failure(createSession(), "invalid_config", /`model` is required/);
  await failure(createSession({}), "invalid_config", /`model` is required/);
  const { session } = await open(t, []);
  assert.deepEqual(session.state().limits, {
    maxDepth: 1,
    maxThreads: 6,
    onFull: "refuse",
    maxSpawns: 256,
    maxRequests: 1000,
    maxResultChars: 8000,
    maxDeliveryChars: 64_000,
    maxToolOutputBytes: 262_144,
    maxSessionBytes: 32_000_000,
  });
});

test("an unknown option is named with its place, and its value is not shown", async () => {
  const places = [
    "",
    "model.",
    "models.fast.",
    "tools.lookup.",
    "roles.critic.",
    "limits.",
    "retry.",
    "prompts.",
  ];
  for (const place of places) {
    const error = await refused(`${place}api_key`, KEY, new RegExp(`\`${place}api_key\` is unknown`));
    assert.doesNotMatch(error.message, /SECRET/);
  }
  await refused("onEvent", () => {});
});

test("each option refuses a value of the wrong type, by name", async () => {
  for (const path of [...PLAIN, ...FUNCTIONS]) await refused(path, -1.5);
});

test("each optional one may be undefined", async () => {
  const required = /^(model|model\.(api|name)|.*execute)$/;
  for (const path of [...PLAIN, ...FUNCTIONS].filter((name) => !required.test(name))) {
    const session = await createSession(withOption(path, undefined));
    assert.equal(session.agents().length, 1);
  }
});

test("a function is not taken for `true`", async () => {
  for (const path of PLAIN) await refused(path, () => false);
});

test("a Map, or a promise that was not awaited, is not taken for an empty object", async () => {
  for (const path of ["tools", "models", "roles", "limits", "tools.lookup.parameters"]) {
    await refused(path, new Map([["a", {}]]), /Map/);
    await refused(path, Promise.resolve({}), /Promise/);
  }
  await refused("model.headers", Promise.resolve({ a: "b" }), /`headers` is a Promise/);
});

test("Infinity lifts a limit, and NaN is an error and not the default", async (t) => {
  const { session } = await open(t, [], { limits: { maxRequests: Infinity } });
  assert.equal(session.state().limits.maxRequests, Number.MAX_SAFE_INTEGER);
  await refused("limits.maxTokens", Number(undefined));
  await refused("limits.maxTokens", -Infinity);
});

test("values that are not JSON, and schemas that cannot be sent, are refused with the reason", async () => {
  const cyclic = { type: "object" };
  cyclic.items = cyclic;
  const path = "tools.lookup.parameters";
  await refused("seed", 1n, /BigInt/);
  await refused(path, cyclic, /circular/);
  await refused(path, z.object({ when: z.date() }), /tools\.lookup\.parameters.*Date/);
  await refused(path, { "~standard": { validate: (value) => ({ value }) } }, /no Standard JSON Schema/);
  await refused(path, { city: z.string(), type: z.string() }, /z\.object/);
});

test("a key in the wrong form or place is never quoted", async () => {
  const mistakes = [
    ["model.apiKey", `${KEY}\nmore`],
    ["model.apiKey", { value: KEY }],
    ["model.api", KEY],
    ["model.headers", `Bearer ${KEY}`],
    ["model.headers.authorization", `Bearer ${KEY}\r\nx: y`],
    ["model.baseUrl", `https://me:${KEY}@models.invalid/v1`],
  ];
  for (const [path, value] of mistakes)
    assert.doesNotMatch((await refused(path, value, /./)).message, /SECRET/);
});

test("a key in a page or a web worker needs dangerouslyAllowBrowser", async () => {
  for (const [name, value] of Object.entries({ document: {}, importScripts() {} })) {
    globalThis[name] = value;
    try {
      for (const path of ["model.apiKey", "models.fast.apiKey"]) {
        for (const key of [KEY, () => KEY]) await refused(path, key, /dangerouslyAllowBrowser/);
      }
      const allowed = withOption("model.apiKey", KEY);
      allowed.model.dangerouslyAllowBrowser = true;
      await createSession(allowed);
      await createSession(withOption("model.headers.authorization", "Bearer the-visitor's-login"));
    } finally {
      delete globalThis[name];
    }
  }
});

test("a key and headers that are functions are asked before each attempt, and never recorded", async (t) => {
  const server = await startModelServer(({ index }) =>
    index === 0 ? { status: 500, message: `Bad key ${KEY}1` } : "Hello.",
  );
  t.after(server.close);
  let asked = 0;
  const headers = { "x-fixed": "SECRET", "x-asked": async () => `SECRET${asked}` };
  const model = server.model("chat", { apiKey: async () => `${KEY}${++asked}`, headers });
  const session = await createSession({ model, retry: { baseDelayMs: 0 } });
  assert.equal(asked, 0);
  await session.run("Hi.");
  assert.deepEqual(
    server.requests.map(({ headers: sent }) => [sent.authorization, sent["x-fixed"], sent["x-asked"]]),
    [
      [`Bearer ${KEY}1`, "SECRET", "SECRET0"],
      [`Bearer ${KEY}2`, "SECRET", "SECRET1"],
    ],
  );
  assert.match([...session.journal()].join(), /Bad key/);
  assert.doesNotMatch([...session.journal()].join() + JSON.stringify(session.state()), /SECRET/);
});

test("headers may come in any of the forms that fetch takes, and baseUrl as a URL", async (t) => {
  const server = await startModelServer(always("Hello."));
  t.after(server.close);
  const pairs = [["x-team", "blue"]];
  for (const form of [Object.fromEntries(pairs), new Headers(pairs), new Map(pairs), pairs]) {
    for (const headers of [form, async () => form]) {
      const model = server.model("responses", { headers, baseUrl: new URL(server.baseUrl) });
      await (await createSession({ model })).run("Hi.");
      assert.equal(server.requests.pop().headers["x-team"], "blue");
    }
  }
});

test("each of `models` gets its own key and no other", async (t) => {
  const server = await startModelServer(always("Hello."));
  t.after(server.close);
  const session = await createSession({
    model: server.model("chat", { apiKey: () => "main", headers: { "x-main": "1" } }),
    models: { fast: server.model("messages", { apiKey: "fast" }), keyless: server.model("chat") },
    roles: { quick: { model: "fast" }, local: { model: "keyless" } },
  });
  for (const role of ["quick", "local", "default"])
    await (await session.spawn({ message: "Hi.", role })).result;
  assert.deepEqual(
    server.requests.map(({ headers }) => [headers.authorization ?? headers["x-api-key"], headers["x-main"]]),
    [
      ["fast", undefined],
      [undefined, undefined],
      ["Bearer main", "1"],
    ],
  );
});

test("a function that fails sends nothing, and the session stays usable", async (t) => {
  const keys = [() => Promise.reject(new Error("The vault is sealed")), () => ({ token: KEY }), () => KEY];
  const { session, requests } = await open(t, always("Hello."), { model: { apiKey: () => keys.shift()() } });
  await failure(session.run("Hi."), "model_error", /The vault is sealed/);
  const wrong = await failure(session.run("Hi."), "model_error", /`apiKey` must be a string/);
  assert.doesNotMatch(wrong.message, /SECRET/);
  assert.equal(requests.length, 0);
  assert.equal((await session.run("Hi.")).text, "Hello.");
});

test("beforeRequest sees every request with the usage so far", async (t) => {
  const notices = [];
  const usage = { input: 7, cachedInput: 0, output: 3 };
  const { session } = await open(t, [{ ...call("lookup"), usage }, "Done."], {
    tools: { lookup },
    beforeRequest: (notice) => notices.push(notice),
  });
  await session.run("Go.");
  assert.deepEqual(notices, [
    { agent: "/root", model: "scripted", usage: { input: 0, cachedInput: 0, output: 0 } },
    { agent: "/root", model: "scripted", usage },
  ]);
});

test("a denial of a child's request ends the run, with the reason", async (t) => {
  const beforeRequest = async ({ agent }) => (agent === "/root" ? undefined : { deny: "Out of credit" });
  const { session, requests } = await open(t, fanOut, { beforeRequest });
  await failure(session.run("Go."), "budget_exhausted", /Out of credit/);
  assert.deepEqual(
    requests.map(({ agent }) => agent),
    ["/root"],
  );
});

test("a stop does not wait for beforeRequest, and its late consent sends nothing", async (t) => {
  const consent = gate();
  const { session, requests } = await open(t, always("Hello."), { beforeRequest: () => consent });
  const started = next(session, "turn_started");
  const ended = failure(session.run("Go."), "interrupted");
  await started;
  await session.stop();
  await ended;
  consent.open();
  await settled();
  assert.equal(requests.length, 0);
});

test("an options object that is reused for another session leaves the first alone", async () => {
  const [first, second] = [memoryStore(), memoryStore()];
  const options = { model: scriptedModel(["First."]), store: first };
  const opening = createSession(options);
  Object.assign(options, { model: scriptedModel(["Second."]), store: second });
  const session = await opening;
  assert.equal((await session.run("Go.")).text, "First.");
  assert.deepEqual([first.read(), second.read()], [[...session.journal()], []]);
});

test("instructions, prompts and history reach the model", async (t) => {
  const { session, requests } = await open(t, always("Yes."), {
    instructions: "Be brief.",
    prompts: { root: "You are a clerk." },
    agentTools: false,
    history: [
      { role: "user", content: "Hello" },
      { role: "assistant", content: "Good day" },
    ],
  });
  await session.run("Still there?");
  const [{ instructions, messages, tools }] = requests;
  assert.equal(instructions, "You are a clerk.\n\nBe brief.");
  assert.deepEqual(
    messages.map(({ text }) => text),
    ["Hello", "Good day", "Still there?"],
  );
  assert.deepEqual(tools, []);
});

test("a seed repeats ids and nicknames, and without one they differ", async (t) => {
  async function names(seed) {
    const { session } = await open(t, fanOut, { seed });
    await session.run("Go.");
    return session.agents().map(({ id, nickname }) => [id, nickname]);
  }
  assert.deepEqual(await names(7), await names(7));
  assert.notDeepEqual(await names(7), await names(8));
  assert.notDeepEqual(await names(), await names());
});
