// RIPIENO_KILLS sets how often workerd is killed. The default is 50.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { replay } from "ripieno";
import { gate, startModelServer } from "../support/model-server.mjs";
import { startWorker } from "../support/workerd.mjs";
import { answerFor, CHILDREN, fanOut, faults, startEdge } from "./fan-out.mjs";
import { caller, connector, eventually, frames, listen, until, upTo } from "./serve.mjs";

const ASYNC = { headers: { prefer: "respond-async" } };

async function deploy(t, script) {
  const hooks = { "/effect": [], "/finish": [] };
  const { origin } = await listen(t, async (request) => {
    const body = await request.json().catch(() => undefined);
    if (body) hooks[new URL(request.url).pathname].push(body);
    return new Response("ok");
  });
  const model = await startModelServer(script);
  const worker = await startEdge(model, { vars: { HOOK_URL: origin } });
  t.after(() => worker.close().then(model.close));
  const url = `${worker.url}/sessions`;
  const probe = async (path) => (await fetch(`${worker.url}/probe/${path}`)).json();
  return {
    worker,
    model,
    url,
    probe,
    api: caller(url),
    connect: connector(t, url),
    effects: hooks["/effect"],
    finishes: hooks["/finish"],
  };
}

test("each session lives in its owner's Durable Object, which a delete leaves empty", async (t) => {
  const { api, connect, probe, worker } = await deploy(t, fanOut());
  assert.equal((await api("/s")).status, 404);
  assert.deepEqual((await probe("object/s")).rows, {});
  const session = await connect("s");
  assert.equal((await session.run("job a")).text, answerFor("a"));
  const state = await api("/s", undefined, { headers: { origin: "https://app.example" } });
  assert.deepEqual(
    [state.json, state.headers.get("access-control-allow-origin")],
    [session.state(), "https://app.example"],
  );
  for (const [user, status] of [
    ["bob", 404],
    ["", 401],
  ])
    assert.equal((await api("/s/events", undefined, { user })).status, status);

  await assert.rejects(session.run("x".repeat(20_000_000)), {
    code: "invalid_input",
    message: /over \d+ bytes/,
  });

  const watcher = await connect("s");
  await session.delete();
  await assert.rejects(
    until(watcher, () => false),
    { code: "not_found" },
  );
  const { rows, alarm } = await probe("object/s");
  assert.deepEqual([rows, alarm, faults(worker)], [{}, null, []]);
});

test("a session that awaits an approval sets no alarm, and hibernates under a client that misses nothing", async (t) => {
  const { connect, probe } = await deploy(t, ({ turn }) =>
    turn === 0 ? { calls: [{ name: "pay", arguments: {} }] } : "It is paid.",
  );
  const changes = [];
  const session = await connect("s", { onConnection: (status) => changes.push(status) });
  let text = "";
  session.on((event) => (text += event.type === "text_delta" ? event.text : ""));
  const run = session.run("Go");
  const { id } = await until(session, ({ type }) => type === "approval_requested");
  const resting = await eventually(() => probe("object/s").then((object) => object.sockets === 1 && object));
  assert.equal(resting.alarm, null);
  // workerd evicts an object after 10 s with no request and no timer, and a probe would be a request.
  await delay(12_000);
  assert.notEqual((await probe("object/s")).life, resting.life);

  await session.submit({ type: "exec_approval", id, decision: "approved" });
  assert.deepEqual([(await run).text, text, changes], ["It is paid.", "It is paid.", ["connected"]]);
});

test("a plain reader who comes first gets the whole run in one stream", async (t) => {
  const { api, url } = await deploy(t, () => "One two three.");
  await api("", { id: "s" });
  const seen = frames(await fetch(`${url}/s/events`, { headers: { authorization: "Bearer ann" } }));
  await seen.next();
  const { seq } = (await api("/s/runs", { input: "Go" })).json;
  const all = [];
  for await (const frame of seen) all.push(frame);
  assert.deepEqual(
    all.flatMap(({ id }) => (id ? Number(id) : [])),
    upTo(seq),
  );
  assert.equal(
    all.map(({ data }) => (data.type === "text_delta" ? data.text : "")).join(""),
    "One two three.",
  );
  assert.equal(all.at(-1).event, "reconnect");
});

test("after SIGKILL the alarm alone finishes the run and calls onFinish", async (t) => {
  let held = gate();
  const { api, worker, model, finishes, probe } = await deploy(
    t,
    fanOut(({ kind, turn }) => kind === "part" && turn === 1 && held),
  );
  await api("", { id: "s" });
  await api("/s/runs", { input: "job a" }, ASYNC);
  await model.waitForRequests(1 + 2 * CHILDREN);
  await worker.kill();
  held = undefined;
  await worker.start();
  await eventually(() => finishes.length > 0);
  assert.deepEqual([finishes[0].id, finishes[0].run.text], ["s", answerFor("a")]);
  assert.equal(model.requests.length, 2 + 3 * CHILDREN);
  await eventually(async () => (await probe("object/s")).alarm === null);
});

test("a trap in one session harms no other, and that session restores from its store", async (t) => {
  const held = gate();
  const { connect, model, probe, effects } = await deploy(
    t,
    fanOut(({ kind, turn }) => kind === "part" && turn === 1 && held),
  );
  const runs = [];
  for (const tag of ["a", "b", "c"]) {
    runs.push((await connect(tag)).run(`job ${tag}`));
    await model.waitForRequests(runs.length * (1 + 2 * CHILDREN));
  }
  await probe("collect");
  assert.equal((await probe("memory")).instances, 3);
  await probe("trap/1");
  held.open();
  assert.deepEqual(
    (await Promise.all(runs)).map(({ text }) => text),
    ["a", "b", "c"].map(answerFor),
  );
  const asked = (tag) => model.requests.filter(({ key }) => key.startsWith(tag)).length;
  assert.deepEqual(["a", "b", "c"].map(asked), [2 + 2 * CHILDREN, 2 + 3 * CHILDREN, 2 + 2 * CHILDREN]);
  assert.equal(effects.length, 3 * CHILDREN);
});

const KILLS = Number(process.env.RIPIENO_KILLS ?? 50);

test(`workerd is killed at ${KILLS} random moments: every run finishes, and each event is seen once`, async (t) => {
  let seed = Number(process.env.RIPIENO_SEED ?? 1);
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const { worker, model, connect, api, effects, finishes } = await deploy(
    t,
    fanOut(() => delay(10 + random() * 60)),
  );

  const runs = [];
  async function begin() {
    const tag = `r${runs.length}`;
    const session = await connect(tag);
    const run = { tag, session, events: [], isDone: false };
    (async () => {
      for await (const event of session.events()) if (event.seq) run.events.push(event);
    })();
    run.result = session.run(`job ${tag}`).finally(() => (run.isDone = true));
    runs.push(run);
    return run;
  }
  const steps = () => new Set(model.requests.map(({ key, turn }) => `${key} ${turn}`)).size;
  // A kill counts only if a run was open. Moments are drawn from a run's own pace, not the machine's: just
  // after the restart, within the restore, or just after one of its next few requests.
  for (let kills = 0, run = await begin(); kills < KILLS; ) {
    const goal = steps() + Math.floor(random() * 4);
    while (steps() < goal && !run.isDone)
      await Promise.race([model.waitForRequests(model.requests.length + 1), run.result]);
    await Promise.race([delay(random() * 100), run.result]);
    if (run.isDone) run = await begin();
    else {
      await worker.kill();
      kills++;
      await worker.start();
      // Stands in for the client's next attempt, whose back-off would only slow the test.
      api(`/${run.tag}`).catch(() => {});
    }
  }

  for (const { tag, session, events, result } of runs) {
    assert.equal((await result).text, answerFor(tag));
    assert.deepEqual(events, (await replay((await api(`/${tag}/journal`)).text)).events());
    assert.equal(session.agents().length, 1 + CHILDREN);
    const count = (wanted) => events.filter(({ type, error }) => type === wanted && !error).length;
    assert.equal(count("request_finished"), 2 + 2 * CHILDREN, "a recorded response was asked for again");
    assert.ok(
      model.requests.filter(({ key }) => key.split("/")[0] === tag).length <= count("request_started"),
    );
    await eventually(() => finishes.some(({ id, run }) => id === tag && run.text === answerFor(tag)));
  }
  assert.equal(new Set(effects).size, effects.length, "a tool's effect was repeated");
  assert.deepEqual(model.rejected, []);
  const cutOff = model.requests.length - runs.length * (2 + 2 * CHILDREN);
  t.diagnostic(
    `${runs.length} runs, ${cutOff} requests cut off, ${effects.length} effects, ${finishes.length} onFinish calls`,
  );
  assert.ok(cutOff > 0, "no kill fell on a request");
});

test("the example reviews a pull request with one agent for each file", async (t) => {
  const vars = {
    REPO: "a/b",
    MODEL: "scripted",
    BASE_URL: "https://scripted.invalid/v1",
    CLIENT_TOKEN: "demo",
  };
  const worker = await startWorker(new URL("../../examples/worker/demo.ts", import.meta.url), {
    objects: { SESSIONS: "SessionObject" },
    vars,
  });
  t.after(worker.close);
  const page = await (await fetch(worker.url)).text();
  assert.match(page, /src\/login\.js builds SQL from a string/);
  assert.match(page, /src\/cart\.js reads past the end/);
  assert.equal(page.match(/^\/root\//gm).length, 3);
  assert.equal((await caller(worker.url)("/sessions", {}, { user: "undefined" })).status, 401);
});
