import assert from "node:assert/strict";
import { test } from "node:test";
import { createSession } from "ripieno";
import { createModelProxy } from "ripieno/server";
import { APIS, gate, startModelServer } from "../support/model-server.mjs";
import { caller, listen, userOf } from "./serve.mjs";

const KEY = "sk-test-0123456789abcdefghij";
const PATHS = { responses: "/responses", chat: "/chat/completions", messages: "/messages" };
const IMAGE = { type: "image", data: "AAAA", mediaType: "image/png" };

async function proxied(t, api, script, options) {
  const upstream = await startModelServer(script);
  t.after(upstream.close);
  const { origin } = await listen(
    t,
    createModelProxy({
      authorize: userOf,
      upstream: { api, baseUrl: `${upstream.baseUrl}/`, apiKey: async () => KEY },
      models: ["scripted", "gpt-scripted", "claude-scripted"],
      maxOutputTokens: 3000,
      ...options,
    }),
  );
  const model = {
    api,
    name: "scripted",
    baseUrl: `${origin}/model`,
    headers: { authorization: "Bearer ann", cookie: "a=b" },
  };
  const minimal = {
    model: "scripted",
    stream: true,
    [api === "responses" ? "input" : "messages"]: [{ role: "user", content: "Hi" }],
  };
  const post = (changes, options) => caller(origin)(PATHS[api], { ...minimal, ...changes }, options);
  return { upstream, model, post };
}

for (const api of APIS) {
  test(`${api}: a session with local tools and no key runs through the proxy`, async (t) => {
    const script = ({ last }) =>
      last.type === "output"
        ? `Got ${last.text}`
        : { reasoning: "Hm.", calls: [{ name: "look", arguments: {} }] };
    const { upstream, model } = await proxied(t, api, script);
    for (const name of ["scripted", "gpt-scripted", "claude-scripted"]) {
      const tools = { look: { description: "Looks.", execute: () => "it" } };
      const session = await createSession({ model: { ...model, name, reasoningEffort: "high" }, tools });
      assert.equal((await session.run([{ type: "text", text: "Go" }, IMAGE])).text, "Got it");
    }
    for (const { headers, body } of upstream.requests) {
      assert.equal(api === "messages" ? headers["x-api-key"] : headers.authorization.slice(7), KEY);
      assert.doesNotMatch(JSON.stringify(headers), /\bann\b|a=b/);
      const field =
        api === "responses"
          ? "max_output_tokens"
          : api === "chat" && body.model === "gpt-scripted"
            ? "max_completion_tokens"
            : "max_tokens";
      assert.equal(body[field], 3000);
      assert.ok((body.thinking?.budget_tokens ?? 0) < 3000);
    }
  });
}

test("the cap holds whatever is asked, and a lower one is kept", async (t) => {
  const { upstream, post } = await proxied(t, "chat", () => "Hi.");
  for (const asked of [
    { max_tokens: 1e9 },
    { max_tokens: -1 },
    { max_tokens: "9999" },
    { max_completion_tokens: 10, max_tokens: 1e9 },
  ])
    await post(asked);
  assert.deepEqual(
    upstream.requests.map(({ body }) => [body.max_tokens, body.max_completion_tokens]),
    [
      [3000, undefined],
      [3000, undefined],
      [3000, undefined],
      [10, undefined],
    ],
  );
});

test("what could cost more, or reach the account's data, never goes upstream", async (t) => {
  const { upstream, post } = await proxied(t, "responses", () => "Hi.", { maxBodyBytes: 2000 });
  const content = (part) => ({ input: [{ role: "user", content: [part] }] });
  for (const [changes, status] of [
    [{ model: "dear" }, 403],
    [{ service_tier: "priority" }, 403],
    [{ tools: [{ type: "web_search" }] }, 403],
    [{ input: [{ id: "msg_1" }] }, 403],
    [content({ type: "input_file", file_id: "file_1" }), 403],
    [content({ type: "input_image", image_url: `${upstream.url}/a.png` }), 403],
    [{ previous_response_id: "resp_1" }, 400],
    [{ n: 100 }, 400],
    [{ instructions: "x".repeat(2000) }, 413],
  ]) {
    assert.equal((await post(changes)).status, status, JSON.stringify(changes));
  }
  assert.equal((await post({}, { user: "" })).status, 401);
  assert.deepEqual([upstream.requests, upstream.rejected], [[], []]);
});

test("a provider's error reaches the page without the key, and a redirect is not followed", async (t) => {
  const log = t.mock.method(console, "error", () => {});
  const steps = [
    {
      status: 429,
      headers: { "retry-after": "7", "openai-organization": "acme" },
      message: `Slow down, ${KEY}`,
    },
    { status: 401, message: `Incorrect key ${KEY.slice(0, 12)}***` },
    { status: 307, headers: { location: "/v1/chat/completions" } },
  ];
  const { upstream, post } = await proxied(t, "chat", ({ index }) => steps[index]);
  const replies = [await post(), await post(), await post()];
  assert.deepEqual(
    replies.map(({ status }) => status),
    [429, 424, 424],
  );
  assert.deepEqual(
    ["retry-after", "openai-organization"].map((name) => replies[0].headers.get(name)),
    ["7", null],
  );
  assert.match(replies[0].text, /Slow down/);
  assert.doesNotMatch(replies.map(({ text }) => text).join(), /sk-test/);
  assert.deepEqual([upstream.requests.length, log.mock.callCount()], [3, 2]);
});

test("deltas pass as they come, and a page that stops ends the upstream request", async (t) => {
  const { upstream, model } = await proxied(t, "responses", () => ({ text: "Partial", gate: gate() }));
  const session = await createSession({ model });
  session.on(({ type }) => type === "text_delta" && session.stop());
  await assert.rejects(session.run("Go"), { code: "interrupted" });
  await upstream.requests[0].closed;
  assert.equal(upstream.requests[0].aborted, true);
});

test("there is no proxy without `authorize`, models or a sound upstream", () => {
  const good = { authorize: userOf, upstream: { api: "chat" }, models: ["a"] };
  for (const changes of [
    { authorize: undefined },
    { models: [] },
    { upstream: { api: "soap" } },
    { upstream: { api: "chat", baseUrl: "/v1" } },
  ]) {
    assert.throws(() => createModelProxy({ ...good, ...changes }), { code: "invalid_config" });
  }
});
