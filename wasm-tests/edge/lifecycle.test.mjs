import assert from "node:assert/strict";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { createHandler } from "ripieno/server";
import { memoryStores } from "ripieno/stores";
import { scriptedModel } from "ripieno/testing";
import { gate } from "../support/model-server.mjs";
import { eventually, frames, serve, until, userOf } from "./serve.mjs";

const ASYNC = { headers: { prefer: "respond-async" } };
const never = () => new Promise(() => {});
const silence = (t) => t.mock.method(console, "error", () => {});

async function start(app, input = "Go") {
  await app.api("", { id: "s" });
  return app.api("/s/runs", { input, id: input }, ASYNC);
}

/** Counts the wasm instances made from now on that are still alive, and the server's timers that are set. */
function watchResources(t) {
  setFlagsFromString("--expose-gc");
  const gc = runInNewContext("gc");
  const memories = [];
  const { Instance } = WebAssembly;
  WebAssembly.Instance = class extends Instance {
    constructor(...args) {
      super(...args);
      memories.push(new WeakRef(this.exports.memory));
    }
  };
  t.after(() => {
    WebAssembly.Instance = Instance;
  });
  const isCollected = () => {
    gc();
    return memories.every((memory) => !memory.deref());
  };
  const isClear = () => isCollected() && !process.getActiveResourcesInfo().includes("Timeout");
  return { made: () => memories.length, isCollected, isClear };
}

/** The handler with no socket under it, whose timers would be counted too. */
function direct(options) {
  const handler = createHandler({ authorize: userOf, stores: memoryStores(), ...options });
  const headers = {
    authorization: "Bearer ann",
    "content-type": "application/json",
    prefer: "respond-async",
  };
  return async (path, body) => {
    const init = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) };
    return (await handler(new Request(`http://localhost/sessions${path}`, init))).json();
  };
}

test("a session that is done, or waits for an approval, holds no timer and no memory", async (t) => {
  const resources = watchResources(t);
  const paid = [];
  const finished = gate();
  const api = direct({
    onFinish: ({ run }) => finished.open(run.text),
    session: () => ({
      model: scriptedModel({
        "/root": [
          { calls: [{ name: "spawn_agent", arguments: { message: "Pay." } }, { name: "wait_agent" }] },
          "Done.",
        ],
        "/root/*": [{ calls: [{ name: "pay" }] }, "Paid."],
      }),
      tools: { pay: { description: "Pays.", needsApproval: true, execute: () => paid.push(1) } },
    }),
  });
  await api("", { id: "s" });
  await api("/s/runs", { input: "Go" });
  await eventually(resources.isClear);
  const { approvals } = await api("/s");
  await api("/s/ops", { op: { type: "exec_approval", id: approvals[0].id, decision: "approved" } });
  assert.deepEqual([await finished, paid], ["Done.", [1]]);
  await eventually(resources.isClear);
  assert.ok(resources.made() >= 2);
});

test("a tool that runs beside an approval is not cut off", async (t) => {
  const held = gate();
  let wasAborted;
  const tools = {
    pay: { description: "Pays.", needsApproval: true, execute: () => "paid" },
    slow: {
      description: "Is slow.",
      execute: (_, { signal }) => held.then(() => (wasAborted = signal.aborted)),
    },
  };
  const app = await serve(t, {
    model: scriptedModel([{ calls: [{ name: "slow" }, { name: "pay" }] }, "Done."]),
    tools,
  });
  const session = await app.connect("s");
  const run = session.run("Go");
  const { id } = await until(session, ({ type }) => type === "approval_requested");
  await app.api("/s");
  held.open();
  await until(session, ({ type }) => type === "tool_finished");
  await session.submit({ type: "exec_approval", id, decision: "approved" });
  assert.deepEqual([(await run).text, wasAborted], ["Done.", false]);
});

test("`recover` finishes a run that the last process left, with no client", async (t) => {
  const asked = gate();
  const app = await serve(t, { model: scriptedModel(() => asked.open() ?? never()) });
  await start(app);
  await asked;
  const finished = gate();
  await app.restart({ session: () => ({ model: scriptedModel(["Recovered."]) }), onFinish: finished.open });
  await app.handler.recover();
  const { id, owner, run } = await finished;
  assert.deepEqual([id, owner, run.id, run.text], ["s", "ann", "Go", "Recovered."]);
});

test("a run whose store fails for a moment is resumed by the timer", async (t) => {
  silence(t);
  const sound = memoryStores();
  let failures = 0;
  const open = (name) => {
    const store = sound.open(name);
    const fails = (lines) => lines.join().includes("The answer.") && failures++ === 0;
    return {
      ...store,
      append: (lines, stored) =>
        fails(lines) ? Promise.reject(new Error("disk")) : store.append(lines, stored),
    };
  };
  const finished = gate();
  const options = { stores: { ...sound, open }, resumeAfterMs: 10, onFinish: finished.open };
  await start(await serve(t, { model: scriptedModel(["The answer."], { delayMs: 5 }) }, options));
  assert.equal((await finished).run.text, "The answer.");
  assert.ok(failures > 1);
});

test("`onFinish` is called again until it succeeds, for every run in order, and then no more", async (t) => {
  silence(t);
  const delivered = [];
  let attempts = 0;
  let isUp = false;
  const onFinish = ({ run }) => {
    attempts++;
    if (!isUp) throw new Error("The webhook is down.");
    delivered.push(run.text);
  };
  const app = await serve(t, { model: scriptedModel(["One.", "Two."]) }, { onFinish, resumeAfterMs: 5 });
  const changes = [];
  const session = await app.connect("s", { onConnection: (status) => changes.push(status) });
  await session.run("a");
  await session.run("b");
  await eventually(() => attempts > 3);
  isUp = true;
  await eventually(() => delivered.length === 2);
  await app.api("/s");
  assert.deepEqual(changes, ["connected"]);
  await app.restart();
  await app.handler.recover();
  await app.api("/s");
  assert.deepEqual(delivered, ["One.", "Two."]);
});

test("`onFinish` is called again if the process went down during it", async (t) => {
  const [first, second] = [gate(), gate()];
  const app = await serve(
    t,
    { model: scriptedModel(["One."]) },
    { onFinish: ({ seq }) => first.open(seq) ?? never() },
  );
  await start(app);
  await first;
  await app.restart({ onFinish: ({ seq }) => second.open(seq) });
  await app.handler.recover();
  assert.equal(await second, await first);
});

test("a run that brings its host down every time is stopped, and stays usable", async (t) => {
  silence(t);
  const model = scriptedModel(({ input }) => (input === "Go" ? never() : "Fine."));
  const ends = [];
  const app = await serve(t, { model }, { onFinish: ({ run }) => void ends.push(run.error?.code) });
  await start(app);
  for (let crash = 0; crash < 30; crash++) {
    await app.restart();
    await app.handler.recover();
    await app.api("/s");
  }
  assert.deepEqual([model.requests.length, ends], [21, ["interrupted"]]);
  assert.equal((await app.api("/s/runs", { input: "Again" })).json.result.text, "Fine.");
});

test("a session that cannot be loaded is tried only so often, and loses nothing", async (t) => {
  silence(t);
  const app = await serve(t, { model: scriptedModel(never) });
  await start(app);
  let loads = 0;
  await app.restart({ session: () => ({ modle: loads++ }) });
  for (let wake = 0; wake < 40; wake++) await app.handler.recover();
  assert.equal(loads, 32);
  await app.restart({ session: () => ({ model: scriptedModel(["Mended."]) }) });
  assert.equal((await app.api("/s/resume", {})).json.result.text, "Mended.");
});

test("a run whose tool never returns is stopped after `maxStallMs`", async (t) => {
  silence(t);
  const settings = {
    model: scriptedModel([{ calls: [{ name: "hang" }] }]),
    tools: { hang: { description: "Hangs.", execute: never } },
  };
  const finished = gate();
  await start(await serve(t, settings, { resumeAfterMs: 10, maxStallMs: 50, onFinish: finished.open }));
  assert.equal((await finished).run.error.code, "interrupted");
});

test("a run that awaits an approval outlasts `maxStallMs`, also under a timed wait", async (t) => {
  const wait = { name: "wait_agent", arguments: { timeout_ms: 9e9 } };
  const model = scriptedModel({
    "/root": [{ calls: [{ name: "spawn_agent", arguments: { message: "Pay." } }, wait] }, "Done."],
    "/root/*": [{ calls: [{ name: "pay" }] }, "Paid."],
  });
  const tools = { pay: { description: "Pays.", needsApproval: true, execute: () => "paid" } };
  const resources = watchResources(t);
  const api = direct({ session: () => ({ model, tools }), resumeAfterMs: 10, maxStallMs: 500 });
  await api("", { id: "s" });
  await api("/s/runs", { input: "Go" });
  await eventually(resources.isClear);
  const { approvals } = await api("/s");
  await api("/s/ops", { op: { type: "exec_approval", id: approvals[0].id, decision: "approved" } });
  await eventually(async () => (await api("/s")).run.text === "Done.");
});

test("a reader of an idle session keeps no wasm instance alive", async (t) => {
  const resources = watchResources(t);
  const app = await serve(t, { model: scriptedModel(["One."]) });
  await app.api("", { id: "s" });
  const reader = frames(await fetch(`${app.url}/s/events`, { headers: { authorization: "Bearer ann" } }));
  await app.api("/s/runs", { input: "Go" });
  while ((await reader.next()).value.data.type !== "run_finished");
  await eventually(resources.isCollected);
  await reader.return();
});

test("reads of an idle session share one wasm instance, and show what a restore would", async (t) => {
  const pay = { description: "Pays.", needsApproval: true, execute: () => "paid" };
  const model = scriptedModel([{ calls: [{ name: "pay" }] }, "Paid."]);
  const app = await serve(t, { model, tools: { pay } });
  async function readAll() {
    const [state, transcript, journal] = await Promise.all(
      ["/s", "/s/transcript", "/s/journal"].map((path) => app.api(path)),
    );
    const events = [];
    const stream = await fetch(`${app.url}/s/events`, { headers: { authorization: "Bearer ann" } });
    for await (const { id, data } of frames(stream)) {
      if (id) events.push(data);
      if (data.seq === state.json.seq && id) break;
    }
    return { state: state.json, transcript: transcript.json, journal: journal.text, events };
  }
  const resources = watchResources(t);
  async function readOften() {
    const before = resources.made();
    const first = await readAll();
    for (let round = 0; round < 25; round++) assert.deepEqual(await readAll(), first);
    // Each full collection on the way may cost one.
    assert.ok(resources.made() - before < 10, `104 reads made ${resources.made() - before} instances`);
    await eventually(resources.isCollected);
    assert.deepEqual(await readAll(), first);
    return first.state;
  }

  await start(app);
  await eventually(async () => (await app.api("/s")).json.approvals.length > 0);
  const { approvals } = await readOften();
  await app.api("/s/ops", { op: { type: "exec_approval", id: approvals[0].id, decision: "approved" } });
  await app.api("/s/resume", {});
  assert.equal((await readOften()).run.text, "Paid.");
});

test("a read shows nothing stale after another process's run, or after the id is used again", async (t) => {
  const settings = { model: scriptedModel(({ input }) => input) };
  const app = await serve(t, settings);
  const other = await serve(t, settings, { stores: app.stores });
  const answerTo = async (input) => {
    await other.api("", { id: "s" });
    await other.api("/s/runs", { input });
    await other.restart();
    return (await app.api("/s")).json.run.text;
  };
  assert.equal(await answerTo("one"), "one");
  await other.api("/s", undefined, { method: "DELETE" });
  assert.equal(await answerTo("two"), "two");
  assert.equal(await answerTo("three"), "three");
});

test("deleting a session aborts its run, and nothing is written afterwards", async (t) => {
  const started = gate();
  const hang = { description: "Hangs.", execute: (_, { signal }) => started.open(signal) ?? never() };
  const app = await serve(t, { model: scriptedModel([{ calls: [{ name: "hang" }] }]), tools: { hang } });
  const watcher = await app.connect("s");
  const run = assert.rejects(watcher.run("Go"), { code: "not_found" });
  const signal = await started;
  await (await app.connect("s")).delete();
  await run;
  assert.deepEqual([signal.aborted, watcher.connection, await app.stores.list()], [true, "closed", []]);
});

test("a `shutdown` op ends the work, and the server lets the session go", async (t) => {
  const resources = watchResources(t);
  const api = direct({
    session: () => ({ model: scriptedModel(({ input }) => (input === "Go" ? never() : "Back.")) }),
  });
  await api("", { id: "s" });
  await api("/s/runs", { input: "Go" });
  assert.ok((await api("/s/ops", { op: { type: "shutdown" } })).result.id);
  await eventually(resources.isClear);
  assert.equal((await api("/s")).run.finished, true);
  assert.equal((await api("/s/runs", { input: "Again" })).result.text, "Back.");
});
