// The real AI SDK providers, against scripted servers on loopback.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { LLMock } from "@copilotkit/aimock";
import { createSession, tool, toolContent } from "ripieno";
import { fromAiSdk } from "ripieno/ai-sdk";
import { gate, startModelServer } from "../support/model-server.mjs";

globalThis.AI_SDK_LOG_WARNINGS = false;

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const image = { type: "image", data: PIXEL, mediaType: "image/png" };

/** OpenAI takes the system prompt as a first item too. The scripted server knows only `instructions`. */
function withInstructions(url, init) {
  const { input, ...rest } = JSON.parse(init.body);
  assert.equal(input[0].role, "developer");
  return fetch(url, {
    ...init,
    body: JSON.stringify({ ...rest, instructions: input[0].content, input: input.slice(1) }),
  });
}

const PROVIDERS = {
  responses: (baseURL) =>
    createOpenAI({ baseURL, apiKey: "test", fetch: withInstructions }).responses("gpt-5"),
  chat: (baseURL) => createOpenAI({ baseURL, apiKey: "test" }).chat("gpt-4.1"),
  messages: (baseURL) => createAnthropic({ baseURL, apiKey: "test" })("claude-sonnet-4-5"),
};
const lookup = tool({
  description: "Looks a key up.",
  parameters: { type: "object", properties: { key: { type: "string" } } },
  execute: ({ key }) => `value of ${key}`,
});
const callOf = (key) => ({ name: "lookup", arguments: { key } });

async function open(t, model, options) {
  const session = await createSession({ model, tools: { lookup }, retry: { baseDelayMs: 1 }, ...options });
  t.after(session.close);
  const events = [];
  session.on((event) => events.push(event));
  return { session, of: (type) => events.filter((event) => event.type === type) };
}

async function serve(t, api, script, options, settings) {
  const server = await startModelServer(script);
  t.after(server.close);
  return { server, ...(await open(t, fromAiSdk(PROVIDERS[api](server.baseUrl), settings), options)) };
}

async function aimock(t) {
  const mock = new LLMock({ host: "127.0.0.1", port: 0, logLevel: "silent" });
  await mock.start();
  t.after(() => mock.stop());
  return mock;
}

for (const [api, provider] of Object.entries(PROVIDERS)) {
  test(`${api}: a delegation finishes against aimock`, async (t) => {
    const mock = await aimock(t);
    const spawn = { name: "spawn_agent", arguments: '{"message":"Count sheep.","fork_turns":"none"}' };
    const heard = (request) => JSON.stringify(request.messages).includes("Nine sheep.");
    mock.on({ predicate: heard }, { content: "There are nine." });
    mock.on({ userMessage: "Count sheep." }, { content: "Nine sheep." });
    mock.on({ userMessage: "Delegate." }, { toolCalls: [spawn, { name: "wait_agent", arguments: "{}" }] });
    const { session } = await open(t, fromAiSdk(provider(`${mock.url}/v1`)));

    assert.equal((await session.run("Delegate.")).text, "There are nine.");
    assert.deepEqual(session.agents()[1].status, { completed: "Nine sheep." });
  });

  test(`${api}: text, parallel calls and usage come through, in a history that the provider accepts`, async (t) => {
    const usage = { input: 100, cachedInput: 40, output: 7 };
    const steps = [
      { text: ["Looking ", "twice."], calls: [callOf("a"), callOf("é")], usage },
      { text: ["All ", "done."], usage },
    ];
    const { server, session, of } = await serve(t, api, ({ turn }) => steps[turn], {
      instructions: "Be brief.",
    });

    const result = await session.run("Go.");

    assert.equal(result.text, "All done.");
    assert.deepEqual(result.usage, { input: 200, cachedInput: 80, output: 14 });
    assert.deepEqual(
      of("text_delta").map((event) => event.text),
      ["Looking ", "twice.", "All ", "done."],
    );
    const { items, instructions } = server.requests[1];
    assert.match(instructions, /Be brief\./);
    assert.deepEqual(
      items.map((item) => item.type),
      ["user", "assistant", "call", "call", "output", "output"],
    );
    assert.deepEqual(
      items.slice(-2).map((item) => item.text),
      ["value of a", "value of é"],
    );
  });

  test(`${api}: a rate limit is retried after its Retry-After`, async (t) => {
    const limited = { status: 429, headers: { "retry-after": "0.123" } };
    const { session, of } = await serve(t, api, ({ index }) => (index === 0 ? limited : "Through."));
    assert.equal((await session.run("Go.")).text, "Through.");
    const [{ delayMs, message }] = of("retrying");
    assert.match(message, /429/);
    assert.ok(delayMs >= 123 && delayMs < 250, `waited ${delayMs} ms`);
  });

  test(`${api}: a bad key fails at once, in the provider's words`, async (t) => {
    const { server, session } = await serve(t, api, () => ({ status: 401, message: "Unknown key" }));
    await assert.rejects(session.run("Go."), { code: "model_error", message: /401.*Unknown key/ });
    assert.equal(server.requests.length, 1);
  });

  for (const cut of [true, "reset"]) {
    test(`${api}: a stream that breaks off (${cut}) is retried, and its call never runs`, async (t) => {
      const broken = { text: "Half an", calls: [callOf("a")], cut };
      const { session, of } = await serve(t, api, ({ index }) => (index === 0 ? broken : "Whole."));
      assert.equal((await session.run("Go.")).text, "Whole.");
      assert.equal(of("retrying").length, 1);
      assert.deepEqual(of("tool_started"), []);
    });
  }

  test(`${api}: a call that the token limit cut off does not run`, async (t) => {
    const cut = { calls: [{ name: "lookup", arguments: '{"key":"a' }], finish: "length" };
    const { session, of } = await serve(t, api, ({ index }) => (index === 0 ? cut : "Sorry."));
    assert.equal((await session.run("Go.")).text, "Sorry.");
    assert.deepEqual(
      of("tool_finished").map((event) => event.item.failed),
      [true],
    );
  });

  test(`${api}: stop aborts the provider's request`, async (t) => {
    const { server, session } = await serve(t, api, () => ({ text: "Thinking", gate: gate() }));
    const stopped = assert.rejects(session.run("Go."), { code: "interrupted" });
    await server.waitForRequests(1);
    await session.stop();
    await stopped;
    await server.requests[0].closed;
    assert.equal(server.requests[0].aborted, true);
  });
}

for (const api of ["responses", "messages"]) {
  test(`${api}: images from the user and from a tool reach the provider`, async (t) => {
    const tools = {
      lookup: { ...lookup, execute: () => toolContent([{ type: "text", text: "See:" }, image]) },
    };
    const { server, session } = await serve(
      t,
      api,
      ({ turn }) => (turn ? "Seen." : { calls: [callOf("a")] }),
      { tools },
    );
    await session.run([{ type: "text", text: "What is it?" }, image]);
    const { items, raw } = server.requests[1];
    assert.deepEqual(
      items.filter((item) => item.images).map((item) => item.type),
      ["user", "output"],
    );
    assert.equal(raw.split(PIXEL).length - 1, 2);
  });
}

test("Anthropic's signatures go back unchanged and in order, also after a restore", async (t) => {
  const mock = await aimock(t);
  const thought = { reasoning: "Let me see.", reasoningSignature: "sig-1", redactedThinking: ["hidden-1"] };
  mock.on({ userMessage: "Again." }, { content: "Still." });
  mock.on({ hasToolResult: true }, { content: "Done." });
  mock.on({ userMessage: "Go." }, { ...thought, toolCalls: [{ name: "lookup", arguments: '{"key":"a"}' }] });
  const bodies = [];
  const spy = (url, init) => bodies.push(JSON.parse(init.body)) && fetch(url, init);
  const claude = createAnthropic({ baseURL: `${mock.url}/v1`, apiKey: "test", fetch: spy })(
    "claude-sonnet-4-5",
  );
  const model = fromAiSdk(claude, { reasoningEffort: "low" });
  const first = await open(t, model);
  await first.session.run("Go.");
  const lines = [...first.session.journal()];
  const second = await open(t, model, { store: { read: () => lines, append() {} } });
  await second.session.run("Again.");

  assert.equal(
    first
      .of("reasoning_delta")
      .map((event) => event.text)
      .join(""),
    "Let me see.",
  );
  assert.equal(bodies.length, 3);
  assert.equal(bodies[0].thinking.type, "enabled");
  for (const { messages, system } of bodies.slice(1)) {
    assert.deepEqual(messages[1].content.slice(0, 2), [
      { type: "redacted_thinking", data: "hidden-1" },
      { type: "thinking", thinking: "Let me see.", signature: "sig-1" },
    ]);
    assert.deepEqual(system[0].cache_control, { type: "ephemeral" });
    assert.deepEqual(messages.at(-1).content.at(-1).cache_control, { type: "ephemeral" });
  }
});

test("OpenAI stores nothing, and gets its encrypted reasoning back", async (t) => {
  const steps = [{ reasoning: "Let me see.", calls: [callOf("a")] }, "Done."];
  const settings = { reasoningEffort: "high", serviceTier: "flex", maxOutputTokens: 999 };
  const { server, session } = await serve(t, "responses", ({ turn }) => steps[turn], {}, settings);
  await session.run("Go.");
  const { body } = server.requests[1];
  assert.deepEqual(
    [body.store, body.reasoning.effort, body.service_tier, body.max_output_tokens],
    [false, "high", "flex", 999],
  );
  assert.ok(body.prompt_cache_key);
  const reasoning = body.input.find((item) => item.type === "reasoning");
  assert.deepEqual(reasoning.summary, [{ type: "summary_text", text: "Let me see." }]);
  assert.ok(reasoning.encrypted_content && !reasoning.encrypted_content.includes("metadata"));
});

test("a missing key is not retried, and the message names it", async (t) => {
  const key = process.env.OPENAI_API_KEY;
  delete process.env.OPENAI_API_KEY;
  t.after(() => key && Object.assign(process.env, { OPENAI_API_KEY: key }));
  const server = await startModelServer(() => "Unreached.");
  t.after(server.close);
  const { session, of } = await open(t, fromAiSdk(createOpenAI({ baseURL: server.baseUrl })("gpt-5")));
  await assert.rejects(session.run("Go."), { code: "model_error", message: /API key is missing/ });
  assert.deepEqual(of("retrying"), []);
});

test("a role that names another model is refused, not answered by this one", async (t) => {
  const roles = { cheap: { description: "Cheap.", model: "gpt-5-mini" } };
  const { server, session } = await serve(t, "responses", () => "Unreached.", { roles });
  const { result } = await session.spawn({ message: "Go.", role: "cheap" });
  await assert.rejects(result, { code: "model_error", message: /"gpt-5-mini", add it to `models`/ });
  assert.equal(server.requests.length, 0);
});

test("what is no language model, and an unknown option, are refused by name", () => {
  const model = PROVIDERS.chat("http://127.0.0.1/v1");
  assert.throws(() => fromAiSdk("openai/gpt-5"), { code: "invalid_config", message: /gateway\(/ });
  assert.throws(() => fromAiSdk({ specificationVersion: "v1", doStream() {} }), { message: /not v1/ });
  assert.throws(() => fromAiSdk(model, { maxTokens: 1 }), { code: "invalid_config", message: /`maxTokens`/ });
});
