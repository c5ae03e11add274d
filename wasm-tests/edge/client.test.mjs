import assert from "node:assert/strict";
import { test } from "node:test";
import { createSession } from "ripieno";
import { connect } from "ripieno/client";
import { scriptedModel } from "ripieno/testing";
import { z } from "zod";
import { distDir, launchBrowser, openPage, serveStatic } from "../support/browser.mjs";
import { gate } from "../support/model-server.mjs";
import { listen, serve, until, upTo } from "./serve.mjs";

const never = () => new Promise(() => {});
const spawn = (name) => ({ name: "spawn_agent", arguments: { task_name: name, message: "Work." } });
const FAN_OUT = {
  "/root": [{ calls: [spawn("a"), spawn("b"), { name: "wait_agent" }] }, "{{results.a}} {{results.b}}"],
  "/root/*": ["I am {{name}}."],
};

function record(session) {
  const seen = { seqs: upTo(session.state().seq), text: "" };
  session.on((event) => {
    if (event.seq) seen.seqs.push(event.seq);
    else if (event.agent === "/root") seen.text += event.text;
  });
  return seen;
}

test("a remote session has a local one's methods, and shows what the server has", async (t) => {
  const app = await serve(t, { model: scriptedModel(FAN_OUT) });
  const remote = await app.connect("s");
  const local = await createSession({ model: scriptedModel(FAN_OUT) });
  for (const name of Reflect.ownKeys(local)) assert.equal(typeof remote[name], "function", String(name));
  assert.deepEqual([remote.state().run, remote.transcript()], [null, []]);

  const seen = record(remote);
  const result = await remote.run("Go");
  assert.deepEqual(Object.keys(result), Object.keys(await local.run("Go")));
  assert.deepEqual([result.text, seen.text], ["I am a. I am b.", "I am a. I am b."]);
  for (const session of [remote, await app.connect("s")]) {
    assert.deepEqual(session.state(), (await app.api("/s")).json);
    assert.equal(session.state(), session.state());
    assert.deepEqual(session.transcript("/root/a"), (await app.api("/s/transcript?agent=/root/a")).json);
    assert.equal(`${[...session.journal()].join("\n")}\n`, (await app.api("/s/journal")).text);
  }
  assert.equal((await remote.resume()).text, result.text);
  await remote.close();
  const replayed = [];
  for await (const { seq } of remote.events({ after: 2 })) replayed.push(seq);
  assert.deepEqual([seen.seqs, replayed], [upTo(remote.state().seq), seen.seqs.slice(2)]);
  await assert.rejects(remote.run("Again"), { code: "interrupted" });
});

test("state can be read at every event, also within a line", async (t) => {
  const session = await (await serve(t, { model: scriptedModel(FAN_OUT) })).connect();
  const seqs = upTo(session.state().seq);
  session.on((event) => event.seq && seqs.push(session.state().seq));
  await session.run("Go");
  assert.deepEqual(seqs, upTo(session.state().seq));
});

test("outputs are typed, and failures keep their codes", async (t) => {
  const model = scriptedModel(({ input }) =>
    input === "Fail" ? { fail: { status: 400 } } : '{"mail":"a@b.co"}',
  );
  const session = await (await serve(t, { model })).connect();
  const output = z.object({ mail: z.email().transform((mail) => mail.toUpperCase()) });
  assert.deepEqual((await session.run("Go", { output })).output, { mail: "A@B.CO" });
  await assert.rejects(session.run("Go", { output: z.object({ mail: z.uuid() }) }), {
    code: "invalid_output",
  });
  await assert.rejects(session.run("Fail"), { name: "RipienoError", code: "model_error" });
  await assert.rejects(session.run("Go", { outptu: {} }), { code: "invalid_input", message: /outptu/ });
  await assert.rejects(session.spawn({ message: "x", role: "nobody" }), { message: /nobody/ });
});

test("spawned agents give their results, and a signal stops only its own", async (t) => {
  const held = gate();
  const model = scriptedModel(({ input }) => (input.includes("hang") ? never() : held.then(() => "Did it.")));
  const session = await (await serve(t, { model })).connect();
  const stop = new AbortController();
  const hung = await session.spawn({ message: "hang", signal: stop.signal });
  const others = await Promise.all(upTo(8).map((n) => session.spawn({ message: "work", key: `k${n}` })));
  assert.equal((await session.spawn({ message: "work", key: "k1" })).path, others[0].path);
  assert.equal(session.agents().length, 10);
  stop.abort();
  await assert.rejects(hung.result, { code: "interrupted" });
  held.open();
  for (const { result } of others) assert.equal((await result).text, "Did it.");
});

test("stop, a signal and close end the run, and suspend leaves it going", async (t) => {
  const held = gate();
  const app = await serve(t, {
    model: scriptedModel(({ input }) => (input.endsWith("Stay") ? held.then(() => "Stayed.") : never())),
  });
  const session = await app.connect("s");
  const stop = new AbortController();
  for (const [end, signal] of [[session.stop], [() => stop.abort(), stop.signal], [session.close]]) {
    await Promise.all([assert.rejects(session.run("Go", { signal }), { code: "interrupted" }), end()]);
    assert.equal((await app.api("/s")).json.run.error.code, "interrupted");
  }

  const leaving = await app.connect("s");
  const left = assert.rejects(leaving.run("Stay", { id: "stay" }), { code: "interrupted" });
  await until(leaving, ({ runId }) => runId === "stay");
  await leaving.suspend();
  await left;
  held.open();
  assert.equal((await (await app.connect("s")).resume()).text, "Stayed.");
});

test("a stream cut at any byte, and replies that are lost, cost no event and repeat no work", async (t) => {
  const model = scriptedModel(FAN_OUT);
  const app = await serve(t, { model });
  let streams = 0;
  const tried = new Set();
  const flaky = async (url, init) => {
    const response = await fetch(url, init);
    if (init.method === "POST" && tried.size < tried.add(url + init.body).size)
      throw new TypeError("reply lost");
    if (init.method === "POST") return response;
    let left = 300 + 997 * streams++;
    const transform = (chunk, stream) => {
      stream.enqueue(chunk.subarray(0, left));
      left -= chunk.length;
      if (left <= 0) stream.terminate();
    };
    return new Response(response.body.pipeThrough(new TransformStream({ transform })), response);
  };
  const session = await app.connect("s", { fetch: flaky });
  const seen = record(session);
  await session.submit({ type: "user_input", text: "Go" });
  assert.equal((await session.resume()).text, "I am a. I am b.");
  assert.deepEqual(seen.seqs, upTo((await app.api("/s")).json.seq));
  assert.equal(model.requests.length, 4);
  assert.ok(streams > 3);
});

test("a run in progress outlives a deploy", async (t) => {
  const app = await serve(t, {
    model: scriptedModel({ ...FAN_OUT, "/root/b": [{ text: "x y", fail: { stallAfter: 1 } }] }),
  });
  const changes = [];
  const session = await app.connect("s", { onConnection: (status) => changes.push(status) });
  const seen = record(session);
  const run = session.run("Go");
  await until(session, ({ type }) => type === "task_finished");
  await app.restart({ session: () => ({ model: scriptedModel(FAN_OUT) }) });
  assert.equal((await run).text, "I am a. I am b.");
  assert.deepEqual(
    [seen.seqs, changes],
    [upTo(session.state().seq), ["connected", "reconnecting", "connected"]],
  );
});

test("a client does not mistake a new session for the deleted one that had its id", async (t) => {
  const app = await serve(t, { model: scriptedModel(["One.", "Two."]) });
  const away = gate();
  let streams = 0;
  const stale = await app.connect("s", {
    async fetch(url, init) {
      if (url.includes("/events") && streams++ > 0) await away;
      return fetch(url, init);
    },
  });
  await stale.run("Old");
  await (await app.connect("s")).delete();
  const fresh = await app.connect("s");
  await fresh.run("New");
  await fresh.run("Newer");
  away.open();
  await assert.rejects(
    until(stale, () => false),
    { code: "not_found", message: /another has taken its id/ },
  );
});

test("a large input arrives whole, and one past the limit is refused at once", async (t) => {
  const session = await (await serve(t, { model: scriptedModel(() => "Seen.") })).connect();
  const image = (length) => [
    { type: "text", text: "中😀".repeat(40_000) },
    { type: "image", mediaType: "image/png", data: "A".repeat(length) },
  ];
  await session.run(image(4_000_000));
  assert.deepEqual(session.transcript()[0].parts, image(4_000_000));
  await assert.rejects(session.run(image(30_000_000)), {
    code: "invalid_input",
    message: /over 8388608 bytes/,
  });
});

test("connecting fails with the cause", async (t) => {
  const app = await serve(t, { model: scriptedModel([]) });
  await assert.rejects(app.connect("s", { headers: {} }), { code: "unauthorized" });
  await assert.rejects(app.connect("s", { create: false }), { code: "not_found" });
  await assert.rejects(app.connect("a/b"), { code: "invalid_config" });
  await assert.rejects(app.connect("s", { signal: AbortSignal.abort() }), { code: "interrupted" });
  await assert.rejects(connect({ url: app.url, token: "x" }), { message: /unknown option `token`/ });
  const site = await listen(t, async () => new Response("<!doctype html>"));
  await assert.rejects(connect({ url: site.origin }), { code: "unavailable", message: /Check `url`/ });
});

test("while the server is down a call is given up in time, and an op is not repeated", async (t) => {
  const app = await serve(t, { model: scriptedModel([]) });
  const posts = [];
  const counted = (url, init) => posts.push(url.split("/").at(-1)) && fetch(url, init);
  const session = await app.connect("s", { giveUpAfterMs: 300, fetch: counted });
  await app.handler.close();
  await assert.rejects(session.submit({ type: "thread_rollback", numTurns: 1 }), { code: "unavailable" });
  await assert.rejects(session.run("Go"), { code: "unavailable" });
  assert.equal(posts.filter((name) => name === "ops").length, 1);
  assert.equal(session.connection, "reconnecting");
});

test("a page on a listed origin can use the client and EventSource, and another cannot", async (t) => {
  const handle = ({ url }, response) => url === "/" && response.setHeader("content-type", "text/html").end();
  const [browser, listed, other] = await Promise.all([
    launchBrowser(),
    serveStatic(distDir, { handle }),
    serveStatic(distDir, { handle }),
  ]);
  t.after(() => Promise.all([browser.close(), listed.close(), other.close()]));
  const app = await serve(
    t,
    { model: scriptedModel(FAN_OUT) },
    { authorize: () => "ann", cors: [new URL(listed.url).origin] },
  );
  const use = async (url) => {
    const session = await (await import("/web/client.js")).connect({ url, id: "s" });
    const { text } = await session.run("Go");
    const source = new EventSource(`${url}/s/events?after=1`);
    return [
      text,
      await new Promise((resolve) =>
        source.addEventListener("message", (event) => resolve(event.lastEventId)),
      ),
    ];
  };
  assert.deepEqual(await (await openPage(browser, listed.url)).page.evaluate(use, app.url), [
    "I am a. I am b.",
    "2",
  ]);
  await assert.rejects((await openPage(browser, other.url)).page.evaluate(use, app.url), /cannot be reached/);
});
