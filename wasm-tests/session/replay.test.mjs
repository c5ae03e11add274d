import assert from "node:assert/strict";
import { test } from "node:test";
import { createSession, replay } from "ripieno";
import { APIS, startModelServer } from "../support/model-server.mjs";
import { always, call, failure, fanOut, listen, open, range, spawn } from "./support.mjs";

const ANSWER = "Got a is done. b is done.";

async function recorded(t) {
  const { session } = await open(t, fanOut);
  await session.run("Prüfe 🎻\u2028bitte.");
  const lines = [...session.journal()];
  return { session, lines, past: await replay(lines) };
}

test("a replay's end is the session's present", async (t) => {
  const { session, lines, past } = await recorded(t);
  assert.deepEqual(past.at(past.lastSeq), session.state());
  assert.deepEqual(past.transcript("/root/a"), session.transcript("/root/a"));
  assert.deepEqual([...past.journal()], lines);
  assert.deepEqual(past.events(5), past.events().slice(5));
  assert.ok(past.nicknames().includes(session.agents()[1].nickname));
});

test("at() gives the same state in any order of visits, and leaves earlier ones unchanged", async (t) => {
  const { lines, past } = await recorded(t);
  const seqs = range(0, past.lastSeq);
  const expected = await Promise.all(seqs.map(async (seq) => (await replay(lines)).at(seq)));
  const visits = [...seqs, ...seqs.toReversed(), ...seqs.map((seq) => (seq * 37) % seqs.length)];
  assert.deepEqual(
    visits.map((seq) => past.at(seq)),
    visits.map((seq) => expected[seq]),
  );
  assert.equal(past.at(9), past.at(9));
});

test("a transcript and a mailbox can be read at any event", async (t) => {
  const { past } = await recorded(t);
  const { seq } = past.events().find(({ type }) => type === "message_queued");
  assert.deepEqual(past.transcript("/root", seq), []);
  assert.deepEqual(past.mailbox("/root", seq), [
    { seq, kind: "user", from: null, text: "Prüfe 🎻\u2028bitte." },
  ]);
  assert.deepEqual(past.mailbox("/root"), []);
  await failure(() => past.transcript("/root/a", seq), "not_found", /\/root\/a/);
});

test("damage is reported at its line, however the lines are handed over", async (t) => {
  const lines = [...(await recorded(t)).past.journal()];
  // Enough blank lines to fill several batches.
  const padded = [lines[0], ...Array(100).fill(" ".repeat(2000)), ...lines.slice(1)];
  const ways = [
    (all) => all,
    (all) => all.map((line) => (typeof line === "string" ? `${line}\r\n` : line)),
    (all) => all.values(),
    (all) => ReadableStream.from(all),
  ];
  for (const way of ways) {
    assert.deepEqual([...(await replay(way(padded))).journal()], lines);
    await failure(() => replay(way(padded.with(102, "Not JSON"))), "invalid_journal", /at line 103:/);
    await failure(() => replay(way(padded.with(102, null))), "invalid_journal", /line 103 is not a string/);
  }
});

test("a wrong argument is an error that leaves the replay usable", async (t) => {
  const { past } = await recorded(t);
  for (const seq of [-1, 1.5, Number.NaN, "3", undefined, past.lastSeq + 1]) {
    for (const method of [past.at, past.request, past.branch])
      await failure(() => method(seq), "not_found", /ends at/);
  }
  await failure(() => past.request(1), "not_found", /no request/);
  for (const agent of [1, null, past.at(1).agents[0]]) {
    for (const method of [past.transcript, past.mailbox]) await failure(() => method(agent), "not_found");
  }
  for (const events of [[1n], [{}], undefined]) await failure(() => past.extend(events), "invalid_journal");
  assert.equal(past.at(past.lastSeq).run.text, ANSWER);
});

for (const api of APIS) {
  test(`${api}: request() is what the server got, through retries, forks and a compaction`, async (t) => {
    const server = await startModelServer(({ index }) => {
      const first = { reasoning: "Hm 🎻", calls: [spawn("a"), { name: "wait_agent" }] };
      return [{ status: 500 }, first, call("act", { é: '"\n' })][index] ?? "Done.";
    });
    t.after(server.close);
    const act = { description: "Acts.", parameters: { type: "object" }, execute: (args) => args };
    const session = await createSession({
      model: server.model(api),
      tools: { act },
      retry: { baseDelayMs: 0 },
    });
    await session.run("Prüfe.");
    await session.submit({ type: "compact" });
    await session.resume();
    await session.submit({ type: "thread_settings", model: "other", mode: "plan" });
    await session.run("More.");

    const past = await replay(session.journal());
    const starts = past.events().filter(({ type }) => type === "request_started");
    assert.equal(starts.length, 7);
    assert.deepEqual(
      starts.map(({ seq }) => JSON.stringify(past.request(seq).body)),
      server.requests.map(({ raw }) => raw),
    );
    assert.equal(past.request(past.lastSeq).seq, starts.at(-1).seq);
  });
}

test("a branch from any event of a run finishes it, and leaves the replay alone", async (t) => {
  const { lines, past } = await recorded(t);
  const { seq: first } = past.events().find(({ type }) => type === "run_started");
  for (const seq of range(first, past.lastSeq)) {
    const store = past.branch(seq);
    assert.deepEqual(store.read(), lines.slice(0, past.events()[seq - 1].line));
    assert.equal((await (await open(t, fanOut, { store })).session.resume()).text, ANSWER);
  }
  assert.deepEqual(past.branch(0).read(), []);
  assert.deepEqual([...past.journal()], lines);
});

test("extend() follows a live session, skips what it has, and refuses a gap", async (t) => {
  const { session } = await open(t, fanOut);
  const follower = await replay(session.journal());
  const events = listen(session);
  session.on((event) => event.seq && follower.extend([event, event]));
  await session.run("Go.");
  assert.deepEqual(follower.at(follower.lastSeq), session.state());
  assert.deepEqual([...follower.journal()], [...session.journal()]);
  const last = events.at(-1);
  await failure(() => follower.extend([{ ...last, seq: last.seq + 2 }]), "invalid_journal", /sequence/);
  assert.equal(follower.lastSeq, last.seq);
});

test("a journal of many pages is read whole, and journal() stays as it was when asked", async (t) => {
  const { session } = await open(t, always({ text: ["é".repeat(20_000)] }));
  for (const _ of range(1, 30)) await session.run("Go.");
  const [journal, state] = [session.journal(), session.state()];
  await session.run("Later.");
  const past = await replay(journal);
  assert.deepEqual(past.at(past.lastSeq), state);
  assert.deepEqual(
    past.events().map(({ seq }) => seq),
    range(1, state.seq),
  );
  assert.deepEqual([...past.journal()], [...journal]);
});

test("a saved file opens the same with a BOM, CRLF, blank lines or a torn end", async (t) => {
  const { lines } = await recorded(t);
  const text = lines.join("\n");
  const files = [
    text,
    `${text}\n`,
    `\ufeff${text}`,
    lines.join("\r\n"),
    `\n${lines.join("\n \n")}\n\n`,
    `${text}\n{"events":[{"se`,
  ];
  for (const file of files) {
    for (const form of [file, file.split("\n")]) assert.deepEqual([...(await replay(form)).journal()], lines);
  }
});

test("what is not a journal is refused as such", async (t) => {
  const { session, lines } = await recorded(t);
  for (const given of [
    undefined,
    null,
    session,
    new Blob(lines),
    Buffer.from(lines[0]),
    "Hello",
    "{}",
    lines.slice(1),
  ]) {
    await failure(replay(given), "invalid_journal", /line 1/);
  }
  await failure(replay(lines.toSpliced(2, 1)), "invalid_journal", /line 3/);
});
