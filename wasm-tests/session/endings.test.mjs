import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { createSession } from "ripieno";
import { memoryStore } from "ripieno/stores";
import { gate, startModelServer } from "../support/model-server.mjs";
import { always, call, collect, failure, fanOut, listen, next, open, settled, stall } from "./support.mjs";

const endings = {
  stop: (session) => session.stop(),
  suspend: (session) => session.suspend(),
  close: (session) => session.close(),
  asyncDispose: (session) => session[Symbol.asyncDispose](),
};

for (const [name, end] of Object.entries(endings)) {
  test(`${name} rejects what waits, and drops every connection`, async (t) => {
    const server = await startModelServer(always({ text: "Well", gate: gate() }));
    t.after(server.close);
    const session = await createSession({ model: server.model() });
    const waiting = [session.run("Go."), (await session.spawn({ message: "Go." })).result];
    const rejected = waiting.map((promise) => failure(promise, "interrupted"));
    await server.waitForRequests(2);
    await end(session);
    await Promise.all([...rejected, ...server.requests.map(({ closed }) => closed)]);
    assert.ok(server.requests.every(({ aborted }) => aborted));
  });
}

test("the endings may be repeated and mixed, at once or in turn", async (t) => {
  for (const first of Object.values(endings)) {
    for (const second of Object.values(endings)) {
      const { session } = await open(t, [stall], { store: memoryStore() });
      const ended = failure(session.run("Go."), "interrupted");
      await Promise.all([first(session), second(session), ended]);
      await second(session);
    }
  }
});

test("a closed session can be read, and refuses work", async (t) => {
  const { session } = await open(t, ["Hello."]);
  await session.run("Go.");
  await session.close();
  assert.equal(session.transcript().at(-1).text, "Hello.");
  assert.equal(session.state().run.text, "Hello.");
  for (const promise of [
    session.run("Go."),
    session.spawn({ message: "Go." }),
    session.resume(),
    session.submit({ type: "compact" }),
  ]) {
    await failure(promise, "internal_agent_died", /has ended/);
  }
});

test("suspend leaves the run to be resumed, and close does not", async (t) => {
  async function restoredAfter(end) {
    const store = memoryStore();
    const { session } = await open(t, { ...fanOut, "/root/b": [stall] }, { store });
    const finished = next(session, "task_finished", "/root/a");
    const ended = failure(session.run("Go."), "interrupted");
    await finished;
    await Promise.all([end(session), ended]);
    const lines = store.read();
    const restored = await open(t, fanOut, { store });
    await settled();
    assert.deepEqual([restored.requests, store.read()], [[], lines], "a restore starts nothing");
    return restored;
  }
  const { session, requests } = await restoredAfter(endings.suspend);
  assert.equal((await session.resume()).text, "Got a is done. b is done.");
  assert.deepEqual(
    requests.map(({ agent }) => agent),
    ["/root/b", "/root"],
  );
  await failure((await restoredAfter(endings.close)).session.resume(), "interrupted");
});

test("a stop cancels the body of a custom fetch that ignores its signal, whenever that comes", async (t) => {
  for (const isLate of [false, true]) {
    const [response, cancelled] = [gate(), gate()];
    const respond = () => response.open(new Response(new ReadableStream({ cancel: cancelled.open })));
    const { session } = await open(t, [], { model: { fetch: () => response } });
    const ended = failure(session.run("Go."), "interrupted");
    if (!isLate) respond();
    await settled();
    await Promise.all([session.stop(), ended]);
    if (isLate) respond();
    await cancelled;
  }
});

test("a process exits by itself when its sessions are idle, closed or not", async () => {
  const program = fileURLToPath(new URL("idle.program.mjs", import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [program], { timeout: 60_000 });
  assert.deepEqual(stdout.trim().split("\n"), [
    "answered",
    "failed",
    "stopped",
    "suspended",
    "asked",
    "no timer",
  ]);
});

test("nothing is sent, run or announced before the store has it", async (t) => {
  const inner = memoryStore();
  let [appends, overlaps] = [0, 0];
  const append = async (lines, stored) => {
    overlaps += appends++;
    await settled();
    inner.append(lines, stored);
    appends--;
  };
  const stored = () => inner.read().flatMap((line) => JSON.parse(line).events);
  const tools = { act: { description: "Acts.", execute: () => stored().at(-1).type } };
  const script = ({ step, outputs }) => (step === 0 ? call("act") : `${outputs[0]} ${stored().at(-1).type}`);
  const { session } = await open(t, script, { tools, store: { read: inner.read, append } });
  const early = [];
  session.on((event) => event.seq > stored().length && early.push(event));
  assert.equal((await session.run("Go.")).text, "tool_started request_started");
  assert.deepEqual([early, overlaps, inner.read()], [[], 0, [...session.journal()]]);
});

test("an append that fails at any point ends the session, and its store can be resumed", async (t) => {
  for (let allowed = 1, hasFailed = true; hasFailed; allowed++) {
    const inner = memoryStore();
    let appends = 0;
    const append = (...args) => {
      if (++appends > allowed) throw new Error("The disk is full");
      inner.append(...args);
    };
    const { session } = await open(t, fanOut, { store: { read: inner.read, append } });
    const feed = collect(session.events()).catch((error) => error.code);
    const running = session.run("Go.");
    hasFailed = await running.then(() => false, Boolean);
    if (!hasFailed) return assert.ok(allowed > 3);
    await failure(running, "store_error", /The disk is full/);
    await failure(session.run("Go."), "store_error");
    assert.equal(await feed, "store_error");
    await session.close();
    assert.equal(appends, allowed + 1);
    const restored = await open(t, fanOut, { store: inner });
    assert.equal((await restored.session.resume()).text, "Got a is done. b is done.");
  }
});

test("a store may be read as a list, a promise or a stream, and its failure is a store_error", async (t) => {
  const { session } = await open(t, ["Hello."]);
  await session.run("Go.");
  const lines = [...session.journal()];
  const restore = (read) => open(t, [], { store: { read, append: assert.fail } });
  async function* stream(error) {
    yield* lines;
    if (error) throw error;
  }
  for (const read of [() => lines, async () => lines, () => lines.values(), () => stream()]) {
    assert.deepEqual((await restore(read)).session.state(), session.state());
  }
  const cause = new Error("Offline");
  for (const read of [() => Promise.reject(cause), () => stream(cause)]) {
    assert.equal((await failure(restore(read), "store_error", /Offline/)).cause, cause);
  }
  await failure(
    restore(() => undefined),
    "store_error",
  );
  await failure(
    restore(() => lines.map((line) => JSON.parse(line))),
    "invalid_journal",
    /line 1 /,
  );
  await failure(
    restore(() => lines.with(1, "Hello")),
    "invalid_journal",
    /line 2/,
  );
});

/** Makes the module's next look at the clock throw, which leaves a call half done as a panic does. */
function breakClock(t) {
  t.mock.method(Date, "now", () => assert.fail("The clock broke"), { times: 1 });
}

test("a trap fails that session's calls and aborts its work, and no other session's", async (t) => {
  const store = memoryStore();
  const [started, answer] = [gate(), gate()];
  const act = {
    description: "Acts.",
    readOnly: true,
    execute: (_, { signal }) => new Promise(() => started.open(signal)),
  };
  const script = [call("act"), "Done."];
  const { session } = await open(t, script, { store, tools: { act } });
  const other = await open(t, () => answer);
  const unharmed = other.session.run("Go.");
  const waiting = [session.run("Go."), collect(session.events())];
  const rejected = waiting.map((promise) => failure(promise, "internal_agent_died", /crashed/));
  const signal = await started;
  const events = listen(session);

  breakClock(t);
  await failure(
    session.submit({ type: "user_input", text: "More." }),
    "internal_agent_died",
    /The clock broke/,
  );
  await Promise.all(rejected);
  for (const action of [session.state, session.resume, session.journal, () => collect(session.events())]) {
    await failure(action, "internal_agent_died");
  }
  await session.close();
  assert.deepEqual([signal.aborted, events], [true, []]);

  answer.open("Fine.");
  assert.equal((await unharmed).text, "Fine.");
  const restored = await open(t, script, { store, tools: { act: { ...act, execute: () => "ok" } } });
  assert.equal((await restored.session.resume()).text, "Done.");
});

test("a trap in the middle of a stream rejects the run", async (t) => {
  const { session } = await open(t, [{ text: "One two", deltaMs: 1 }]);
  next(session, "text_delta").then(() => breakClock(t));
  await failure(session.run("Go."), "internal_agent_died", /The clock broke/);
});

test("a stream that never falls silent after its last event is let go", async () => {
  const bytes = (text) => new TextEncoder().encode(text);
  let cancelled;
  const isCancelled = new Promise((resolve) => {
    cancelled = resolve;
  });
  const body = new ReadableStream({
    start: (stream) =>
      stream.enqueue(bytes('data: {"choices":[{"delta":{"content":"Hi"}}]}\n\ndata: [DONE]\n\n')),
    pull: (stream) => stream.enqueue(bytes(": still here\n\n")),
    cancel: cancelled,
  });
  const session = await createSession({
    model: { api: "chat", name: "scripted", fetch: async () => new Response(body) },
  });
  assert.equal((await session.run("Go.")).text, "Hi");
  await isCancelled;
  await session.close();
});
