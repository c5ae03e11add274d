import assert from "node:assert/strict";
import { test } from "node:test";
import { replay } from "ripieno";
import { createHandler } from "ripieno/server";
import { memoryStores } from "ripieno/stores";
import { scriptedModel } from "ripieno/testing";
import { gate, startModelServer } from "../support/model-server.mjs";
import { frames, listen, serve, upTo, userOf } from "./serve.mjs";

const ASYNC = { headers: { prefer: "respond-async" } };
const echo = () => scriptedModel(({ input }) => `You said ${input}`);

async function withSession(t, settings = { model: echo() }, options = {}) {
  const app = await serve(t, settings, options);
  await app.api("", { id: "s" });
  return app;
}

const stream = (app, headers, query = "") =>
  fetch(`${app.url}/s/events${query}`, { headers: { authorization: "Bearer ann", ...headers } });

test("a session is made, run, read, downloaded and deleted", async (t) => {
  const { api, stores } = await serve(t, { model: echo() });
  const made = await api("", {});
  const { id } = made.json;
  assert.deepEqual([made.status, (await api("", { id })).status], [201, 200]);

  const run = await api(`/${id}/runs`, { input: "hello" });
  assert.deepEqual([run.status, run.json.result.text], [200, "You said hello"]);
  const state = (await api(`/${id}`)).json;
  assert.deepEqual([state.seq, state.run.finished], [run.json.seq, true]);
  assert.deepEqual(
    (await api(`/${id}/transcript`)).json.map(({ text }) => text),
    ["hello", "You said hello"],
  );
  assert.deepEqual((await replay((await api(`/${id}/journal`)).text)).at(state.seq), state);

  assert.equal((await api(`/${id}`, undefined, { method: "DELETE" })).status, 204);
  assert.equal((await api(`/${id}`)).status, 404);
  assert.deepEqual(await stores.list(), []);
});

test("a run is accepted at once on request, and its id fetches the result without running again", async (t) => {
  const held = gate();
  const model = scriptedModel(({ input }) => (input === "slow" ? held.then(() => "Slow.") : "Quick."));
  const { api } = await withSession(t, { model });
  await api("/s/runs", { input: "quick", id: "a" });
  assert.equal((await api("/s/runs", { input: "slow", id: "b" }, ASYNC)).status, 202);
  assert.equal((await api("/s/runs", { input: "quick", id: "a" }, ASYNC)).json.result.text, "Quick.");
  held.open();
  assert.equal((await api("/s/runs", { input: "slow", id: "b" })).json.result.text, "Slow.");
  assert.equal(model.requests.length, 2);
});

test("one stream follows a session through its rests, deltas included", async (t) => {
  const app = await withSession(t);
  const seen = frames(await stream(app));
  assert.equal((await seen.next()).value.event, "head");
  await app.api("/s/runs", { input: "one" });
  const { seq } = (await app.api("/s/runs", { input: "two" })).json;
  const ids = [];
  let text = "";
  for await (const { id, data } of seen) {
    if (id) ids.push(Number(id));
    else text += data.text;
    if (data.seq === seq) break;
  }
  assert.deepEqual([ids, text], [upTo(seq), "You said oneYou said two"]);
});

test("Last-Event-ID resumes a stream, and wins over `after`", async (t) => {
  const app = await withSession(t);
  const { seq } = (await app.api("/s/runs", { input: "one" })).json;
  const ids = [];
  for await (const { id } of frames(await stream(app, { "last-event-id": "3" }, "?after=1"))) {
    if (id && ids.push(Number(id)) === seq - 3) break;
  }
  assert.deepEqual(ids, upTo(seq).slice(3));
  assert.equal((await stream(app, { "last-event-id": `${seq + 1}` })).status, 404);
  assert.equal((await stream(app, { "last-event-id": "-1" })).status, 400);
});

test("there is no server without `authorize`, or with an option that is unknown or wrong", () => {
  const good = { authorize: userOf, stores: memoryStores(), session: () => ({}) };
  for (const [changes, message] of [
    [{ authorize: undefined }, /`authorize` must be a function/],
    [{ stores: undefined }, /`stores`/],
    [{ onFinnish() {} }, /unknown option `onFinnish`/],
    [{ cors: ["*"] }, /exact origins/],
    [{ cors: ["https://a.example/"] }, /exact origins/],
    [{ maxBodyBytes: Number.NaN }, /`maxBodyBytes`/],
  ]) {
    assert.throws(() => createHandler({ ...good, ...changes }), { code: "invalid_config", message });
  }
});

test("a session belongs to whoever made it", async (t) => {
  const { api } = await withSession(t);
  await api("/s/runs", { input: "a secret" });
  const reads = ["", "/events", "/journal", "/transcript"].map((path) => [path]);
  const writes = [
    ["/runs", { input: "x" }],
    ["/resume", {}],
    ["/stop", {}],
    ["/agents", { message: "x" }],
    ["/ops", { op: { type: "interrupt" } }],
  ];
  for (const [path, body, method] of [...reads, ...writes, ["", undefined, "DELETE"]]) {
    const statuses = [];
    for (const user of ["bob", ""]) statuses.push((await api(`/s${path}`, body, { user, method })).status);
    assert.deepEqual(statuses, [404, 401], path);
  }
  await api("", { id: "s" }, { user: "bob" });
  assert.deepEqual((await api("/s/transcript", undefined, { user: "bob" })).json, []);
  assert.equal((await api("/s/transcript")).json[0].text, "a secret");
});

test("an `authorize` that throws, or returns true, lets nobody in", async (t) => {
  const log = t.mock.method(console, "error", () => {});
  for (const authorize of [() => true, () => Promise.reject(new Error("db password hunter2"))]) {
    const { status, text } = await (await serve(t, { model: echo() }, { authorize })).api("", {});
    assert.equal(status, 500);
    assert.doesNotMatch(text, /hunter2/);
  }
  assert.equal(log.mock.callCount(), 2);
});

test("a client cannot choose a URL, a key, limits, a model, a tier or a sender", async (t) => {
  const [model, fast] = [echo(), scriptedModel(() => "Fast.", { name: "fast" })];
  const { api } = await withSession(t, { model, models: { fast } });
  const settings = (fields) => ["/s/ops", { op: { type: "thread_settings", ...fields } }, 403];
  for (const [path, body, status] of [
    ["", { model: { baseUrl: "/elsewhere" } }, 400],
    ["/s/runs", { input: "x", limits: { maxRequests: 1e9 } }, 400],
    ["/s/agents", { message: "x", model: "dear" }, 400],
    ["/s/runs", { input: "x", output: { properties: { a: { pattern: "^(a+)+$" } } } }, 403],
    ["/s/ops", { op: { type: "inter_agent_communication", author: "/root", content: "x" } }, 403],
    settings({ model: "dear" }),
    settings({ serviceTier: "priority" }),
    settings({ service_tier: "priority" }),
    settings({ reasoningEffort: "high" }),
  ]) {
    assert.equal((await api(path, body)).status, status, JSON.stringify(body));
  }
  assert.equal(model.requests.length, 0);
  assert.equal(
    (await api("/s/ops", { op: { type: "thread_settings", model: "fast", mode: "plan" } })).status,
    200,
  );
  assert.equal((await api("/s/runs", { input: "x" })).json.result.text, "Fast.");
});

test("`allow` widens and narrows what a client may do", async (t) => {
  const model = echo();
  const allow = ({ type }, { owner }) => ({ thread_settings: owner === "ann", spawn: false })[type];
  const { api } = await withSession(t, { model }, { allow });
  assert.equal((await api("/s/ops", { op: { type: "thread_settings", model: "dear" } })).status, 200);
  assert.equal((await api("/s/agents", { message: "x" })).status, 403);
  assert.equal((await api("/s/stop", { spawn: { message: "x" } })).status, 403);
  await api("/s/runs", { input: "x" });
  assert.deepEqual(
    model.requests.map((request) => request.model),
    ["dear"],
  );
});

test("CORS is closed unless an origin is listed, and a form cannot post", async (t) => {
  const preflight = (api, origin) =>
    api("/s/runs", undefined, { method: "OPTIONS", user: "", headers: { origin } });
  const allowed = ({ headers }) => headers.get("access-control-allow-origin");
  const closed = await withSession(t);
  assert.equal(allowed(await preflight(closed.api, "https://a.example")), null);
  assert.equal(
    allowed(await closed.api("/s", undefined, { headers: { origin: "https://a.example" } })),
    null,
  );
  assert.equal((await closed.api("/s/stop", {}, { headers: { "content-type": "text/plain" } })).status, 415);

  const open = await withSession(t, undefined, { cors: ["https://a.example"] });
  assert.equal(allowed(await preflight(open.api, "https://a.example")), "https://a.example");
  assert.equal(allowed(await preflight(open.api, "https://b.example")), null);
  assert.equal(
    allowed(await open.api("/none", undefined, { headers: { origin: "https://a.example" } })),
    "https://a.example",
  );
});

test("bad requests get an error that names the cause, and change nothing", async (t) => {
  const { api } = await withSession(t);
  for (const [path, body, status, message] of [
    ["/s/runs", "{", 400, /not JSON/],
    ["/s/runs", "[]", 400, /JSON object/],
    ["/s/runs", {}, 400, /`input`/],
    ["/s/runs", { input: [{ type: "video" }] }, 400, /video|type/],
    ["/s/runs", { input: "x", output: { "~standard": 1 } }, 400, /JSON Schema/],
    ["/s/runs", `{"input":${"[".repeat(50_000)}${"]".repeat(50_000)}}`, 400, /nested/],
    ["/s/ops", { op: { type: "dance" } }, 400, /dance|type/],
    ["/s/ops", { op: { type: "interrupt" }, agent: "/root/nobody" }, 404, /nobody/],
    ["/s/runs", undefined, 405, /POST/],
    ["/s/constructor", undefined, 404, /no such path/],
    ["", { id: "../x" }, 400, /letters, digits/],
  ]) {
    const reply = await api(path, body);
    assert.equal(reply.status, status, reply.text);
    assert.match(reply.json.error.message, message);
  }
  assert.equal((await api("/s")).json.run, null);
  assert.equal((await api("/s/runs", '\ufeff{"input":"with a BOM"}\r\n')).status, 200);
});

test("a body is bounded, also one that does not say how long it is", async (t) => {
  const app = await withSession(t, undefined, { maxBodyBytes: 1000 });
  assert.equal((await app.api("/s/runs", { input: "x".repeat(1000) })).status, 413);
  let pulls = 0;
  const body = new ReadableStream({
    pull(stream) {
      pulls++;
      stream.enqueue(new Uint8Array(100).fill(32));
    },
  });
  const headers = { authorization: "Bearer ann", "content-type": "application/json" };
  const response = await app.handler(
    new Request(`${app.url}/s/runs`, { method: "POST", headers, body, duplex: "half" }),
  );
  assert.equal(response.status, 413);
  assert.ok(pulls < 15);
});

test("a reader that does not read loses deltas, holds a bounded amount, and misses no stored event", async (t) => {
  const deltas = Array(30_000).fill("word ");
  const app = await withSession(t, { model: scriptedModel([{ text: deltas }]) });
  const stalled = await app.handler(
    new Request(`${app.url}/s/events`, { headers: { authorization: "Bearer ann" } }),
  );
  const { seq } = (await app.api("/s/runs", { input: "Go" })).json;
  const ids = [];
  let kept = 0;
  for await (const { id, data } of frames(stalled)) {
    if (id) ids.push(Number(id));
    else kept++;
    if (id && data.seq === seq) break;
  }
  assert.deepEqual(ids, upTo(seq));
  assert.ok(kept < 10_000, `${kept} deltas were kept`);
});

test("a reader is dropped if it never reads, or is the oldest of too many", async (t) => {
  const app = await withSession(t);
  t.mock.timers.enable({ apis: ["setInterval"] });
  const open = () =>
    app.handler(new Request(`${app.url}/s/events`, { headers: { authorization: "Bearer ann" } }));
  const [oldest, second] = [await open(), await open()];
  await Promise.all(upTo(255).map(open));
  await assert.rejects(oldest.text(), /too many readers/);
  t.mock.timers.tick(60_000);
  await assert.rejects(second.text(), /stopped reading/);
});

test("no key is in any reply, event, journal or error, even if the provider quotes it", async (t) => {
  const apiKey = "sk-test-0123456789abcdefghij";
  const upstream = await startModelServer(({ index }) =>
    index === 0 ? "Fine." : { status: 401, message: `Incorrect API key provided: ${apiKey}` },
  );
  t.after(upstream.close);
  const app = await withSession(t, { model: upstream.model("responses", { apiKey }) });
  const replies = [await app.api("/s/runs", { input: "a" }), await app.api("/s/runs", { input: "b" })];
  assert.deepEqual([replies[1].status, replies[1].json.error.code], [424, "model_error"]);
  assert.equal(upstream.requests[0].headers.authorization, `Bearer ${apiKey}`);
  for (const path of ["", "/journal", "/transcript"]) replies.push(await app.api(`/s${path}`));
  const texts = replies.map(({ text }) => text);
  for await (const { id, data } of frames(await stream(app))) {
    texts.push(JSON.stringify(data));
    if (id && data.seq === replies[1].json.seq) break;
  }
  for (const name of await app.stores.list()) texts.push(...(await app.stores.open(name).read()));
  assert.doesNotMatch(texts.join(), /0123456789/);
});

test("the Node listener passes on every cookie that a handler sets", async (t) => {
  const cookies = ["a=1; Expires=Fri, 01 Jan 2100 00:00:00 GMT", "b=2"];
  const headers = cookies.map((cookie) => ["set-cookie", cookie]);
  const { origin } = await listen(t, async () => new Response(null, { headers }));
  assert.deepEqual((await fetch(origin)).headers.getSetCookie(), cookies);
});
