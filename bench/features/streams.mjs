// What one agent's streams and tool calls cost: node bench/features/streams.mjs [part of a case's name]
import assert from "node:assert/strict";
import { createSession } from "../../dist/node/index.js";
import { cpu, mockModel, noLimits, render, report } from "../lib/feature.mjs";

const WORDS = {
  ASCII: [" the", " reviewer", " found", ' "two"', " faults", ".\n"],
  "non-ASCII": ["評論", "者が", " нашёл", " 🎻", " défauts", "。\n"],
};
const deltasOf = (words, count) => Array.from({ length: count }, (_, index) => words[index % words.length]);

const readers = {
  "on()": (session, take) => void session.on(take),
  async "events()"(session, take) {
    for await (const event of session.events()) take(event);
  },
  "state() on every event": (session, take) => void session.on((event) => take(event, session.state())),
};

function stream(api, words, chunkBytes, read = readers["on()"]) {
  return async (count) => {
    const text = deltasOf(words, count);
    const chunks = render(api, { text }, chunkBytes);
    const session = await createSession({ model: mockModel(api, () => chunks) });
    let deltas = 0;
    let result;
    const ms = await cpu(async () => {
      const reading = read(session, (event) => event.type === "text_delta" && deltas++);
      result = await session.run("Go.");
      await session.close();
      await reading;
    });
    assert.deepEqual([deltas, result.text], [count, text.join("")]);
    return ms;
  };
}

/** `calls` in one response, then an answer. Gives the time, once the tool has seen `expected`. */
async function call(api, calls, output = "ok") {
  const steps = [render(api, { calls }, 16_384), render(api, { text: "Done." })];
  const seen = [];
  const save = {
    description: "Saves.",
    parameters: { type: "object" },
    execute: (args) => seen.push(args) && output,
  };
  const limits = { ...noLimits, maxToolOutputBytes: 1e8 };
  const session = await createSession({
    model: mockModel(api, ({ step }) => steps[step]),
    tools: { save },
    limits,
  });
  const ms = await cpu(() => session.run("Go."));
  assert.deepEqual(
    seen,
    calls.map((one) => one.arguments),
  );
  return ms;
}

const kilobytes = (count) => 'const café = "naïve";\n  return 10;\n'.repeat(count * 27);
const rows = (count) => Array.from({ length: count }, (_, id) => ({ id, name: `row ${id}`, score: id / 8 }));

const cases = {};
for (const api of ["responses", "chat", "messages"]) {
  for (const [script, words] of Object.entries(WORDS)) {
    cases[`${api}: N ${script} deltas, one per chunk`] = [20_000, stream(api, words)];
    cases[`${api}: N ${script} deltas, 16 KiB chunks`] = [20_000, stream(api, words, 16_384)];
  }
  cases[`${api}: a text argument of N KB`] = [
    300,
    (size) => call(api, [{ name: "save", arguments: { text: kilobytes(size) } }]),
  ];
  cases[`${api}: an argument of N objects`] = [
    5000,
    (size) => call(api, [{ name: "save", arguments: { rows: rows(size) } }]),
  ];
  cases[`${api}: N calls in one response`] = [
    300,
    (size) =>
      call(
        api,
        rows(size).map((row) => ({ name: "save", arguments: row })),
      ),
  ];
}
for (const name of ["events()", "state() on every event"]) {
  cases[`N deltas read with ${name}`] = [20_000, stream("chat", WORDS.ASCII, undefined, readers[name])];
}
cases["N deltas in chunks of 7 bytes"] = [2000, stream("chat", WORDS["non-ASCII"], 7)];
cases["A tool's output of N KB"] = [
  500,
  (size) => call("chat", [{ name: "save", arguments: {} }], kilobytes(size)),
];

await report(cases);
