import assert from "node:assert/strict";
import { test } from "node:test";
import { createSession, replay } from "ripieno";
import { memoryStore } from "ripieno/stores";
import { renderStream } from "../support/model-server/streams.mjs";
import { APIS } from "../support/model-server.mjs";
import {
  always,
  call,
  collect,
  failure,
  fanOut,
  listen,
  next,
  open,
  range,
  seqsOf,
  settled,
  stall,
} from "./support.mjs";

/** A store whose appends take a turn of the event loop, so that the journal runs ahead of the events. */
function slowStore() {
  const { read, append } = memoryStore();
  return { read, append: (...args) => settled().then(() => append(...args)) };
}

test("a listener gets the journal's events in order, with deltas inside their request", async (t) => {
  const { session } = await open(t, fanOut, { store: slowStore() });
  const events = listen(session);
  await session.run("Go.");
  assert.deepEqual(
    events.filter(({ seq }) => seq),
    (await replay(session.journal())).events(),
  );
  const own = events.filter(({ agent, type }) => agent === "/root/a" && /^(request|text)_/.test(type));
  assert.deepEqual(
    own.map(({ type, text }) => text?.trim() ?? type),
    ["request_started", "a", "is", "done.", "request_finished"],
  );
});

test("a listener that throws or rejects is reported, and harms nothing", async (t) => {
  const report = t.mock.method(console, "error", () => {});
  const { session } = await open(t, fanOut);
  session.on(() => assert.fail("thrown"));
  session.on(async () => assert.fail("rejected"));
  const events = listen(session);
  assert.equal((await session.run("Go.")).text, "Got a is done. b is done.");
  await settled();
  assert.equal(report.mock.callCount(), events.length * 2);
});

test("a listener may call the session, and events are still in order and never nested", async (t) => {
  const { session } = await open(t, always("One two."));
  let depth = 0;
  let deepest = 0;
  let spawning;
  session.on((event) => {
    deepest = Math.max(deepest, ++depth);
    session.transcript(event.agent);
    if (event.type === "text_delta") spawning ??= session.spawn({ message: "Also this." });
    depth--;
  });
  const events = listen(session);
  await session.run("Go.");
  assert.equal((await (await spawning).result).text, "One two.");
  assert.equal(deepest, 1);
  assert.deepEqual(seqsOf(events), range(seqsOf(events)[0], session.state().seq));
});

test("a listener that stops the run keeps the announced request or tool from starting", async (t) => {
  for (const [type, sent] of [
    ["request_started", 0],
    ["tool_started", 1],
  ]) {
    const execute = t.mock.fn();
    const { session, requests } = await open(t, [call("act")], {
      tools: { act: { description: "Acts.", execute } },
    });
    session.on((event) => event.type === type && session.stop());
    await failure(session.run("Go."), "interrupted");
    await settled();
    assert.deepEqual([requests.length, execute.mock.callCount()], [sent, 0]);
  }
});

test("each subscription is its own, also of the same function", async (t) => {
  const { session } = await open(t, always("Hello."));
  let runs = 0;
  const count = ({ type }) => type === "run_started" && runs++;
  const [off] = [session.on(count), session.on(count)];
  await session.run("Go.");
  off();
  off();
  await session.run("Go.");
  assert.equal(runs, 3);
});

test("events() has no gap and no double, wherever it begins", async (t) => {
  for (const store of [undefined, slowStore()]) {
    const { session } = await open(t, fanOut, { store });
    const feeds = [collect(session.events())];
    const unread = session.events();
    session.on(() => feeds.push(collect(session.events())));
    await session.run("Go.");
    await session.close();
    const all = range(1, session.state().seq);
    assert.ok(feeds.length > 30);
    for (const feed of [...feeds, collect(unread), collect(session.events())])
      assert.deepEqual(seqsOf(await feed), all);
  }
});

test("events() has no gap when it is the first to listen, in the middle of a run", async (t) => {
  for (const store of [undefined, slowStore()]) {
    let feed;
    const execute = () => {
      feed = collect(session.events());
    };
    const { session } = await open(t, [call("act"), "Done."], {
      store,
      tools: { act: { description: "Acts.", execute } },
    });
    await session.run("Go.");
    await session.close();
    assert.deepEqual(seqsOf(await feed), range(1, session.state().seq));
  }
});

test("events() reads a long restored journal from any point, then goes on live", async (t) => {
  const store = memoryStore();
  const first = await open(t, always("Hello."), { store });
  while (first.session.state().seq < 600) await first.session.run("Go.");
  await first.session.suspend();
  const { session } = await open(t, always("Hello."), { store });
  const starts = [0, 255, 256, 257, session.state().seq, session.state().seq + 2];
  const feeds = starts.map((after) => collect(session.events({ after })));
  await session.run("Go.");
  await session.close();
  for (const [index, after] of starts.entries()) {
    assert.deepEqual(seqsOf(await feeds[index]), range(after + 1, session.state().seq));
  }
});

test("an `after` that is no whole number is an error and not a gap", async (t) => {
  const { session } = await open(t, []);
  for (const after of [Number(undefined), 300.5, "last"]) {
    await failure(() => session.events({ after }), "invalid_input", /`after`/);
  }
});

test("a slow reader loses deltas past maxBuffered, and no stored event", async (t) => {
  const { session } = await open(t, always("word ".repeat(100).trim()));
  const [bounded, unbounded] = [session.events({ maxBuffered: 8 }), session.events()];
  await session.run("Go.");
  const read = [(await bounded.next()).value];
  await session.run("Go.");
  await session.close();
  read.push(...(await collect(bounded)));
  const deltas = (events) => events.length - seqsOf(events).length;
  assert.deepEqual(seqsOf(read), range(1, session.state().seq));
  assert.ok(deltas(read) <= 8);
  assert.equal(deltas(await collect(unbounded)), 200);
});

test("a signal or a break ends a feed, and not the run", async (t) => {
  const { session } = await open(t, [stall]);
  const controller = new AbortController();
  const aborted = collect(session.events({ signal: controller.signal }));
  const ended = failure(session.run("Go."), "interrupted");
  const feed = session.events();
  for await (const { type } of feed) if (type === "text_delta") break;
  await settled();
  controller.abort();
  assert.equal((await aborted).at(-1).type, "text_delta");
  assert.deepEqual(await collect(feed), []);
  assert.deepEqual(await collect(session.events({ signal: controller.signal })), []);
  assert.equal(session.state().run.finished, false);
  await session.stop();
  await ended;
});

test("calls of next() that overlap get one event each, in order", async (t) => {
  const { session } = await open(t, ["Hello."], { store: memoryStore() });
  const feed = session.events();
  const reads = range(1, 6).map(() => feed.next());
  await session.run("Go.");
  assert.deepEqual(seqsOf((await Promise.all(reads)).map(({ value }) => value)), range(1, 6));
});

test("state() and each agent in it are the same object until they change", async (t) => {
  const { session } = await open(t, { "/root/a": ["Done."], "/root/b": [stall] });
  await (await session.spawn({ message: "Go.", key: "a" })).result;
  const before = session.state();
  const copy = structuredClone(before);
  assert.equal(session.state(), before);
  const streaming = next(session, "text_delta");
  await session.spawn({ message: "Go.", key: "b" });
  const started = session.state();
  await streaming;
  assert.equal(session.state(), started, "a delta changes nothing");
  assert.notEqual(started, before);
  assert.equal(started.agents[1], before.agents[1]);
  assert.equal(started.approvals, before.approvals);
  assert.deepEqual(before, copy);
});

test("state() that is read on every event always equals a fresh fold of the journal", async (t) => {
  const { session } = await open(t, fanOut, { seed: 1 });
  const states = new Set();
  session.on(() => states.add(session.state()));
  await session.run("Go.");
  assert.ok(states.size > 3);
  for (const state of states) assert.deepEqual(state, (await replay(session.journal())).at(state.seq));
});

test("sorting the agents that state() or agents() gave does not corrupt later states", async (t) => {
  const { session } = await open(t, fanOut);
  session.on(() => [session.state().agents.reverse(), session.agents().pop()]);
  await session.run("Go.");
  assert.deepEqual(
    session
      .agents()
      .map(({ path }) => path)
      .sort(),
    ["/root", "/root/a", "/root/b"],
  );
});

/** A model that sends `step` in chunks of `size` bytes, each a view into one buffer. */
function chunked(api, step, size) {
  const { content, ending } = renderStream({ api, model: "scripted", index: 0 }, step);
  const bytes = new TextEncoder().encode(content + ending);
  const fetch = async () =>
    new Response(
      new ReadableStream({
        start(controller) {
          for (let at = 0; at < bytes.length; at += size) controller.enqueue(bytes.subarray(at, at + size));
          controller.close();
        },
      }),
      { headers: { "content-type": "text/event-stream" } },
    );
  return { api, name: "scripted", baseUrl: "https://scripted.invalid/v1", fetch };
}

for (const api of APIS) {
  test(`${api}: each of the provider's deltas is one event, in any chunking`, async () => {
    const reasoning = ["\ufeffDenk", "é", "🎻"];
    const text = [
      "\ufeff",
      "評論",
      "🎻🎺",
      "e\u0301",
      " ",
      '"\\\n',
      "\ufeffя",
      "👩‍👩‍👧",
      "\u2028",
      "\0",
      "end",
    ];
    const expected = [
      ...reasoning.map((delta) => ({ type: "reasoning_delta", agent: "/root", text: delta })),
      ...text.map((delta) => ({ type: "text_delta", agent: "/root", text: delta })),
    ];
    for (const size of [1, 2, 3, 5, 7, 64, 100, 257, 500, 1e6]) {
      const session = await createSession({ model: chunked(api, { reasoning, text }, size) });
      const events = listen(session);
      assert.equal((await session.run("Go.")).text, text.join(""));
      assert.deepEqual(
        events.filter(({ seq }) => !seq),
        expected,
        `chunks of ${size}`,
      );
    }
  });
}

test("the deltas of agents that stream at once each name their own agent", async (t) => {
  const { session } = await open(t, ({ agent }) => ({ text: range(1, 50).map(() => agent), deltaMs: 1 }));
  const events = listen(session);
  const spawned = await Promise.all(["a", "b", "c"].map((key) => session.spawn({ message: "Go.", key })));
  await Promise.all(spawned.map(({ result }) => result));
  const deltas = events.filter(({ type }) => type === "text_delta");
  assert.equal(deltas.filter(({ agent, text }) => agent === text).length, 150);
  assert.ok(new Set(deltas.slice(0, 50).map(({ agent }) => agent)).size > 1);
});

test("a delta that only the body's end completes comes at once, from its own agent", async () => {
  const choice = (field) =>
    JSON.stringify({ choices: [{ [field]: { content: "Hé" }, finish_reason: "stop" }] });
  const bodies = { "application/json": choice("message"), "text/event-stream": `data: ${choice("delta")}` };
  for (const [type, body] of Object.entries(bodies)) {
    const fetch = async () => new Response(body, { headers: { "content-type": type } });
    const session = await createSession({ model: { ...chunked("chat", {}, 1), fetch } });
    const events = listen(session);
    const spawned = await Promise.all(["a", "b"].map((key) => session.spawn({ message: "Go.", key })));
    for (const { path, result } of spawned) {
      assert.equal((await result).text, "Hé");
      const own = events.filter(({ agent, type }) => agent === path && /^(request|text)_/.test(type));
      assert.deepEqual(
        own.map(({ type, text }) => text ?? type),
        ["request_started", "Hé", "request_finished"],
        type,
      );
    }
  }
});
