// What wide and deep trees, and new sessions, cost: node bench/features/trees.mjs [part of a case's name]
import assert from "node:assert/strict";
import { createSession } from "../../dist/node/index.js";
import { memoryStore } from "../../dist/node/stores.js";
import { cpu, heldKiB, mockModel, noLimits, render, report } from "../lib/feature.mjs";

const answer = render("chat", { text: "Nothing is wrong here." });
const range = (count) => Array.from({ length: count }, (_, index) => index);
const delegate = (count) => {
  const spawns = range(count).map((index) => ({
    name: "spawn_agent",
    arguments: { task_name: `a${index}`, message: "Check it." },
  }));
  return render("chat", { calls: [...spawns, { name: "wait_agent" }] }, 16_384);
};
/** Children then end one by one, as they do over a network. */
const nextTurn = (chunks) => new Promise((resolve) => setImmediate(resolve, chunks));

/** Times `work`, and checks that it left `count` sub-agents completed. */
async function timed(session, count, work) {
  const ms = await cpu(work);
  assert.equal(session.agents().filter(({ depth, status }) => depth > 0 && status.completed).length, count);
  return ms;
}

function fanOut({ limits, store, watch } = {}) {
  return async (count) => {
    const first = delegate(count);
    const session = await createSession({
      model: mockModel("chat", ({ agent, step }) =>
        nextTurn(agent === "/root" && step === 0 ? first : answer),
      ),
      limits: { ...noLimits, ...limits },
      store: store?.(),
    });
    return timed(session, count, async () => {
      const watching = watch?.(session);
      await session.run("Go.");
      if (watching instanceof Promise) await watching;
    });
  };
}

async function fromCode(count) {
  const session = await createSession({
    model: mockModel("chat", () => nextTurn(answer)),
    limits: { ...noLimits, maxThreads: 6 },
  });
  const one = async (index) => (await session.spawn({ message: "Check it.", key: `k${index}` })).result;
  return timed(session, count, () => Promise.all(range(count).map(one)));
}

/** Every agent above `maxDepth` has `width` children. */
async function tree(width, maxDepth, count) {
  const first = delegate(width);
  const session = await createSession({
    model: mockModel("chat", ({ agent, step }) =>
      nextTurn(step === 0 && agent.split("/").length - 2 < maxDepth ? first : answer),
    ),
    limits: { ...noLimits, maxDepth },
    forkTurns: "none",
  });
  return timed(session, count, () => session.run("Go."));
}

async function stopAll(count) {
  const first = delegate(count);
  let waiting = 0;
  let allWait;
  const model = mockModel("chat", ({ agent }) => {
    if (agent === "/root") return first;
    if (++waiting === count) allWait();
    return new Promise(() => {});
  });
  const session = await createSession({ model, limits: noLimits });
  await new Promise((resolve) => {
    allWait = resolve;
    session.run("Go.").catch(() => {});
  });
  return cpu(session.stop);
}

async function sessions(count, use) {
  const open = async () => {
    const session = await createSession({ model: mockModel("chat", () => answer) });
    await use?.(session);
    return session;
  };
  await open();
  const before = await heldKiB();
  const held = [];
  const ms = await cpu(async () => {
    while (held.length < count) held.push(await open());
  });
  return { ms, KiB: ((await heldKiB()) - before) / held.length };
}

async function readEvents(session) {
  for await (const event of session.events()) if (event.type === "run_finished") break;
}

await report({
  "N sub-agents at once": [1000, fanOut()],
  "N sub-agents, queued for 6 slots": [1000, fanOut({ limits: { maxThreads: 6, onFull: "queue" } })],
  "N sub-agents, with a store": [1000, fanOut({ store: memoryStore })],
  "N sub-agents, read with on()": [1000, fanOut({ watch: (session) => session.on(() => {}) })],
  "N sub-agents, read with events()": [1000, fanOut({ watch: readEvents })],
  "N sub-agents, state() on every event": [1000, fanOut({ watch: (session) => session.on(session.state) })],
  "N sub-agents from spawn()": [1000, fromCode],
  "N sub-agents stopped": [1000, stopAll],
  "A chain N deep": [6, (depth) => tree(1, depth, depth)],
  "A tree of about N, 10 to a parent": [1000, (size) => tree(10, Math.log10(size), ((size - 1) / 9) * 10)],
  "N new sessions": [100, async (count) => (await sessions(count)).ms],
  "N new sessions, KiB each": [100, async (count) => (await sessions(count)).KiB],
  "N new sessions with one answer": [
    100,
    async (count) => (await sessions(count, (one) => one.run("Go."))).ms,
  ],
});
