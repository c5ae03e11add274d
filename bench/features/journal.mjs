// What saving, restoring and replaying a journal cost: node bench/features/journal.mjs [part of a case's name]
import assert from "node:assert/strict";
import { once } from "node:events";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { createSession, replay } from "../../dist/node/index.js";
import { memoryStore } from "../../dist/node/stores.js";
import { cpu, heldKiB, mockModel, noLimits, render, report } from "../lib/feature.mjs";

const CALLS = 10;
/** The tool's output in each kind of journal. */
const RECORDS = {
  small: "42",
  "2 KB": 'const café = "naïve";\n  return 10;\n'.repeat(56),
  large: 'const café = "naïve";\n  return 10;\n'.repeat(1250),
};
const lookup = render("chat", { calls: [{ name: "lookup", arguments: {} }] });
const answer = render("chat", { text: "Nothing is wrong here." });

/** A real session's journal of at least `megabytes`: sub-agents, each with ten tool calls in a row. */
async function record(kind, megabytes) {
  const output = RECORDS[kind];
  const options = {
    model: mockModel("chat", ({ step }) => (step < CALLS ? lookup : answer)),
    tools: { lookup: { description: "Looks it up.", execute: () => output } },
    limits: noLimits,
  };
  const lines = [];
  let bytes = 0;
  const append = (added) => {
    for (const line of added) bytes += Buffer.byteLength(line) + 1;
    lines.push(...added);
  };
  const session = await createSession({ ...options, store: { read: () => [], append } });
  while (bytes < megabytes * 1e6) await (await session.spawn({ message: "Check it." })).result;
  await session.suspend();
  return { lines, session, lastSeq: session.state().seq };
}

/** Recording would warm the module up, so a case that stands for a cold start gets it done elsewhere. */
async function recordApart(kind, megabytes) {
  const worker = new Worker(new URL(import.meta.url), { workerData: [kind, megabytes] });
  const [recorded] = await once(worker, "message");
  await worker.terminate();
  return recorded;
}

/** The first restore in a process also loads the module, and has V8 compile what it runs. */
async function restore(kind, megabytes, earlier = 0) {
  const { lines, lastSeq } = await recordApart(kind, megabytes);
  const options = { model: mockModel("chat", () => answer), limits: noLimits, store: memoryStore(lines) };
  for (let count = 0; count < earlier; count++) await createSession(options);
  const before = await heldKiB();
  let session;
  const ms = await cpu(async () => {
    session = await createSession(options);
  });
  const MiB = ((await heldKiB()) - before) / 1024;
  assert.equal(session.state().seq, lastSeq);
  return { ms, MiB };
}

/** Times `use` on a replay of small records. */
const onReplay = (use) => async (megabytes) => {
  const { lines, lastSeq } = await record("small", megabytes);
  const recorded = await replay(lines);
  assert.equal(recorded.lastSeq, lastSeq);
  const events = recorded.events();
  return cpu(() => use(recorded, events));
};

function visit(recorded, count, seqOf) {
  for (let index = 0; index < count; index++) assert.equal(recorded.at(seqOf(index)).seq, seqOf(index));
}

const cases = {};
for (const kind of Object.keys(RECORDS)) {
  cases[`Restore N MB of ${kind} records`] = [1, async (size) => (await restore(kind, size)).ms];
  cases[`Restore N MB of ${kind} records, again`] = [1, async (size) => (await restore(kind, size, 1)).ms];
  cases[`Restore N MB of ${kind} records, MiB held`] = [1, async (size) => (await restore(kind, size)).MiB];
  cases[`journal() of N MB of ${kind} records`] = [
    1,
    async (size) => {
      const { session, lines } = await record(kind, size);
      return cpu(() => assert.equal([...session.journal()].length, lines.length));
    },
  ];
}
Object.assign(cases, {
  "Replay of N MB: events()": [
    1,
    onReplay((recorded) => assert.equal(recorded.events().length, recorded.lastSeq)),
  ],
  "Replay of N MB: at() every event, forward": [
    1,
    onReplay((recorded) => visit(recorded, recorded.lastSeq, (index) => index)),
  ],
  "Replay of N MB: at() 100 steps back": [
    1,
    onReplay((recorded) => visit(recorded, 100, (index) => recorded.lastSeq - index)),
  ],
  "Replay of N MB: at() 100 jumps": [
    1,
    onReplay((recorded) =>
      visit(recorded, 100, (index) => Math.floor(((index * 0.618) % 1) * recorded.lastSeq)),
    ),
  ],
  "Replay of N MB: every request()": [
    1,
    onReplay((recorded, events) => {
      for (const { type, seq } of events) if (type === "request_started") assert.ok(recorded.request(seq));
    }),
  ],
  "Replay of N MB: branch() at the end": [1, onReplay((recorded) => recorded.branch(recorded.lastSeq))],
  "Replay of N MB: extend() and at(), an event at a time": [
    1,
    onReplay(async (_, events) => {
      const follower = await replay([]);
      for (const event of events) {
        follower.extend([event]);
        assert.equal(follower.at(event.seq).seq, event.seq);
      }
    }),
  ],
});

if (isMainThread) await report(cases);
else {
  const { lines, lastSeq } = await record(...workerData);
  parentPort.postMessage({ lines, lastSeq });
}
