// Base URLs as people paste them, and replies that are not the stream that was asked for.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createSession } from "ripieno";
import { APIS } from "../support/model-server.mjs";
import { lookup, open, serve } from "./support.mjs";

const html = (status, title) => ({
  status,
  headers: { "content-type": "text/html" },
  body: `<!doctype html><title>${title}</title><p>${"x".repeat(100_000)}`,
});

test("a base URL works as people paste it", async (t) => {
  const server = await serve(t, (request) => request.url);
  const { baseUrl } = server;
  for (const [pasted, path] of [
    [` ${baseUrl}/\n`, "/v1/chat/completions"],
    [`${baseUrl}/chat/completions#usage`, "/v1/chat/completions"],
    [`${baseUrl}/?api-version=1`, "/v1/chat/completions?api-version=1"],
    [baseUrl.replace("http://", ""), "/v1/chat/completions"],
  ]) {
    const session = await open(t, { model: server.model("chat", { baseUrl: pasted }) });
    assert.equal((await session.run("Hi.")).text, path);
  }
});

test("a base URL that cannot work is refused by its cause, without its secret", async () => {
  for (const [baseUrl, cause] of [
    ["http://127.0.0.1/v1/messages?key=secret", /api to "messages"/],
    ["http://me:secret@127.0.0.1/v1", /password/],
  ]) {
    await assert.rejects(createSession({ model: { api: "chat", name: "scripted", baseUrl } }), (error) => {
      assert.equal(error.code, "invalid_config");
      assert.match(error.message, cause);
      assert.doesNotMatch(error.message, /secret/);
      return true;
    });
  }
});

test("a base URL without its /v1 fails with the URL and a hint, but not the query", async (t) => {
  const server = await serve(t, () => "Unreached.");
  const session = await open(t, { model: server.model("chat", { baseUrl: `${server.url}?key=secret` }) });
  await assert.rejects(session.run("Hi."), (error) => {
    assert.equal(error.code, "model_error");
    assert.match(error.message, /HTTP 404.*most end in \/v1/);
    assert.ok(error.message.includes(`${server.url}/chat/completions`), error.message);
    assert.doesNotMatch(error.message, /secret/);
    return true;
  });
});

test("a key that the provider quotes reaches neither the error nor the journal", async (t) => {
  const apiKey = "sk-test-0123456789abcdef";
  const server = await serve(t, ({ headers }) => ({ status: 401, message: `Bad ${headers.authorization}` }));
  const session = await open(t, { model: server.model("responses", { apiKey }) });
  const error = await session.run("Hi.").then(assert.fail, (error) => error);
  assert.match(error.message, /HTTP 401.*Check the API key/);
  assert.equal(server.requests[0].headers.authorization, `Bearer ${apiKey}`);
  assert.ok(![error.message, ...session.journal()].join().includes(apiKey));
  assert.equal(server.requests.length, 1);
});

const WHOLE = {
  responses: { output: [{ type: "message", content: [{ type: "output_text", text: "Whole." }] }] },
  chat: { choices: [{ message: { content: "Whole." }, finish_reason: "stop" }] },
  messages: { content: [{ type: "text", text: "Whole." }], stop_reason: "end_turn" },
};

for (const api of APIS) {
  test(`${api}: a reply that is whole JSON is the answer`, async (t) => {
    const server = await serve(t, () => ({ body: WHOLE[api] }));
    const session = await open(t, { model: server.model(api) });
    assert.equal((await session.run("Hi.")).text, "Whole.");
  });

  test(`${api}: a gateway's error page is retried, and a login page is named`, async (t) => {
    const server = await serve(t, ({ index }) => (index ? html(200, "Sign in") : html(502, "Bad Gateway")));
    const session = await open(t, { model: server.model(api) });
    await assert.rejects(session.run("Hi."), {
      code: "model_error",
      message: /page titled "Sign in".*baseUrl/,
    });
    assert.equal(server.requests.length, 2);
  });

  test(`${api}: a stream that ends early is sent again, and its call runs once`, async (t) => {
    const calls = [{ name: "lookup", arguments: { key: "a" } }];
    const server = await serve(
      t,
      ({ index }) => [{ calls, cut: true }, { calls, cut: "reset" }, { calls }, "Done."][index],
    );
    const keys = [];
    const session = await open(t, { model: server.model(api), tools: { lookup: lookup(keys) } });
    assert.equal((await session.run("Hi.")).text, "Done.");
    assert.deepEqual(keys, ["a"]);
    assert.equal(server.requests[2].raw, server.requests[0].raw);
  });

  test(`${api}: calls that are cut off or malformed never run, and the next request is accepted`, async (t) => {
    const calls = ["{oops}", "[1]", '{"key": "a'].map((text) => ({ name: "lookup", arguments: text }));
    const server = await serve(t, ({ turn }) => (turn ? "Sorry." : { calls, finish: "length" }));
    const keys = [];
    const session = await open(t, { model: server.model(api), tools: { lookup: lookup(keys) } });
    assert.equal((await session.run("Hi.")).text, "Sorry.");
    assert.deepEqual([keys, server.rejected], [[], []]);
  });
}
