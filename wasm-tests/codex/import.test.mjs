import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createSession, replay } from "ripieno";
import { importRollouts, isRollout } from "ripieno/codex";
import { scriptedModel } from "ripieno/testing";
import {
  answer,
  call,
  childOf,
  count,
  done,
  event,
  idAt,
  item,
  mail,
  notification,
  output,
  rollout,
  start,
  usageRecord,
  user,
  v2,
} from "./rollouts.mjs";

async function open(texts) {
  const { journal, warnings } = await importRollouts(texts);
  const opened = await replay(journal);
  const { agents, run } = opened.at(opened.lastSeq);
  return {
    journal,
    warnings,
    opened,
    agents,
    run,
    each: (field) => agents.map((agent) => agent[field]),
    texts: (path) => opened.transcript(path).map(({ text }) => text),
    kinds: (path) => opened.transcript(path).map(({ type }) => type),
    of: (type) => opened.events().filter((one) => one.type === type),
  };
}

const inputTokens = ({ agents }) => agents.map(({ usage }) => usage.input);
const whole = [v2.root, v2.a, v2.b];

test("a session becomes its tree, with each result delivered to the parent", async () => {
  const session = await open(whole);
  assert.deepEqual(session.warnings, []);
  assert.deepEqual(
    session.agents.map(({ path, nickname, role, model, task }) => [path, nickname, role, model, task]),
    [
      ["/root", null, null, "big", "Review it."],
      ["/root/a", "Ada", "explorer", "small", "Again."],
      ["/root/b", "Bo", "default", "big", "Do b."],
    ],
  );
  assert.deepEqual(
    session.each("status").map(({ completed }) => completed),
    ["Both are in.", "Still fine.", "B is stale."],
  );
  assert.deepEqual(session.each("queued"), [0, 0, 0]);
  const results = session.of("message_delivered").filter(({ kind }) => kind === "result");
  assert.deepEqual(
    results.map(({ from }) => from),
    ["/root/a", "/root/b", "/root/a"],
  );
  assert.deepEqual(
    session.of("run_finished").map(({ text, usage }) => [text, usage.input]),
    [
      ["Hi.", 1000],
      ["Both are in.", 337],
    ],
  );
  assert.deepEqual(session.kinds("/root/a"), [
    "task",
    "tool_call",
    "tool_output",
    "answer",
    "message",
    "task",
    "answer",
  ]);
  const waiting = session.opened.at(
    session.of("tool_started").find(({ tool }) => tool === "exec_command").seq,
  );
  assert.deepEqual(
    waiting.agents.map(({ activity }) => activity),
    ["waiting", "tool", "thinking"],
  );
});

test("a fork's copied history and tokens count once", async () => {
  const session = await open(whole);
  assert.deepEqual(inputTokens(session), [1300, 30, 7]);
  assert.equal(session.journal.join().split('"Hello."').length - 1, 1);
  const { items, inherited } = session.opened.request(
    session.of("request_started").find(({ agent }) => agent === "/root/b").seq,
  );
  assert.deepEqual(
    items.slice(inherited - 3).map(({ text }) => text),
    ["Hello.", "Hi.", "Review it.", "Do b."],
  );
});

test("0.177's mark ends the copy, and its two forms of a token count are one", async () => {
  const root = rollout(0, {}, [
    start(1),
    user("Go."),
    9,
    answer("Gone."),
    usageRecord(50),
    count(50),
    done(),
  ]);
  const meta = childOf(0, {
    agent_path: "/root/b",
    forked_from_id: idAt(0),
    subagent_history_start_ordinal: 4,
  });
  const copy = [user("Go."), usageRecord(50), event("turn_aborted")];
  const fork = rollout(2, meta, [
    ...copy,
    start(3),
    mail("NEW_TASK", "/root", "B."),
    answer("b"),
    usageRecord(5),
    count(5),
    done(),
  ]);
  const session = await open([root, fork]);
  assert.deepEqual(inputTokens(session), [50, 5]);
  assert.deepEqual(
    session.agents.map(({ activity, queued }) => [activity, queued]),
    [
      ["idle", 1],
      ["idle", 0],
    ],
  );
});

test("order, a BOM, CRLF and blank lines change nothing", async () => {
  const { journal } = await importRollouts(whole);
  const saved = [v2.b, v2.root, v2.a].map((text) => `\uFEFF\r\n${text.replaceAll("\n", "\r\n\r\n")}`);
  assert.deepEqual(await importRollouts(saved), { journal, warnings: [] });
  assert.ok(saved.every(isRollout));
  assert.equal(isRollout(journal.join("\n")), false);
});

test("a missing child is shown from what its parent knew", async () => {
  const session = await open([v2.root, v2.b]);
  assert.match(session.warnings.join(), /^The file of \/root\/a is missing/);
  assert.deepEqual(session.texts("/root/a"), ["Do a.", "A is fine.", "Still fine."]);
  assert.deepEqual(inputTokens(session), [1300, 0, 7]);
});

test("without the root, a fork keeps its copy and still not the copy's tokens", async () => {
  const session = await open([v2.b, v2.a]);
  assert.match(session.warnings.join(), /^The root's file .* is missing/);
  assert.deepEqual(session.texts("/root/b").slice(1), [
    "Hello.",
    "Hi.",
    "Review it.",
    "Do b.",
    "B is stale.",
  ]);
  assert.deepEqual(inputTokens(session), [0, 30, 7]);
});

test("a grandchild keeps its place when the file between is missing", async () => {
  const deep = rollout(15, childOf(11, { agent_path: "/root/a/deep" }), [
    start(16),
    user("Dig."),
    answer("Dug."),
    done(),
  ]);
  const session = await open([deep, v2.root, v2.b]);
  assert.equal(session.agents.find(({ path }) => path === "/root/a/deep").parent, "/root/a");
  assert.equal(session.opened.at(session.opened.lastSeq).limits.maxDepth, 2);
});

test("a torn line, a damaged line, a repeat, another session and another file each give a warning", async () => {
  const damaged = v2.a.replace("\n", "\nnonsense\n");
  const session = await open([v2.root.slice(0, -20), damaged, v2.b, v2.b, rollout(500, {}, []), "# Notes"]);
  const expected = [
    /^File 1 .* last line is cut off/,
    /^File 2 .* at line 2/,
    /^File 6 is left out/,
    /given twice/,
    /1 other session/,
    /\/root ends in the middle/,
  ];
  assert.equal(session.warnings.length, expected.length);
  for (const [index, pattern] of expected.entries()) assert.match(session.warnings[index], pattern);
  assert.deepEqual(
    [session.agents[0].status, session.texts("/root").at(-1)],
    ["interrupted", "Both are in."],
  );
  await assert.rejects(importRollouts(["{}", ""]), {
    code: "invalid_journal",
    message: /None of the files is a Codex rollout/,
  });
  await assert.rejects(importRollouts(v2.root), { code: "invalid_input" });
});

test("V1 children are named by nickname, and waits, refusals and closes are followed", async () => {
  const [id, status] = [idAt(5), { completed: "Fine." }];
  const root = rollout(0, {}, [
    ...[start(1), user("Go."), call("1", "spawn_agent", { message: "A." }), call("2", "spawn_agent")],
    ...[
      output("1", { agent_id: id, nickname: "Ann the 2nd" }),
      output("2", "collab spawn failed: agent thread limit reached"),
    ],
    ...[
      6,
      call("3", "wait_agent", { targets: [id] }),
      20,
      output("3", { status: { [id]: status } }),
      notification(id, status),
    ],
    ...[call("4", "close_agent", { target: id }), output("4", { previous_status: status }), done("quota")],
  ]);
  const child = rollout(5, childOf(0, { agent_nickname: "Ann the 2nd" }), [
    start(5),
    user("A."),
    20,
    answer("Fine."),
    done(),
  ]);
  for (const files of [[root, child], [root]]) {
    const session = await open(files);
    assert.deepEqual(session.each("path"), ["/root", "/root/ann_the_2nd"]);
    assert.deepEqual(session.each("status"), [{ errored: "quota" }, "shutdown"]);
    assert.deepEqual(
      session.of("message_delivered").map(({ kind }) => kind),
      ["user", "task", "result"],
    );
    assert.deepEqual(
      session.of("spawn_refused").map(({ reason }) => reason),
      ["threads"],
    );
  }
});

test("built-in calls, images, compaction and rollback reach the transcript", async () => {
  const image = { type: "input_image", image_url: "data:image/png;base64,AAAA" };
  const history = [user("Look.").payload, user("The gist.").payload];
  const session = await open([
    rollout(0, {}, [
      ...[start(1), item({ type: "message", role: "user", content: [image] }), item({ type: "hologram" })],
      item({ type: "web_search_call", action: { query: "q" } }),
      item({ type: "custom_tool_call", call_id: "1", name: "apply_patch", input: "*** Begin Patch" }),
      ...[
        item({ type: "custom_tool_call_output", call_id: "1", output: "ok" }),
        count(5),
        answer("Patched."),
        count(5, 10),
        done(),
      ],
      ...[
        start(2),
        count(9, 19),
        { type: "compacted", payload: { message: "The gist.", replacement_history: history } },
        done(),
      ],
      ...[
        start(3),
        user("Oops."),
        answer("Hm."),
        count(1, 20),
        done(),
        event("thread_rolled_back", { num_turns: 1 }),
      ],
    ]),
  ]);
  const before = session.opened.transcript("/root", session.of("run_finished")[0].seq);
  assert.deepEqual(before[0].parts, [{ type: "image", data: "AAAA", mediaType: "image/png" }]);
  assert.deepEqual(
    before.slice(1).map(({ name, type }) => name ?? type),
    ["web_search", "apply_patch", "tool_output", "tool_output", "answer"],
  );
  assert.deepEqual(session.kinds("/root"), ["user", "summary"]);
  assert.deepEqual(inputTokens(session), [20]);
  assert.match(session.warnings.join(), /left out: hologram/);
});

test("a rollout with no turn marks, and counts before their responses, still has its turns", async () => {
  const session = await open([
    rollout(0, {}, [
      user("One."),
      count(5),
      answer("1"),
      user("Two."),
      count(6, 11),
      count(6, 11),
      answer("2"),
    ]),
  ]);
  assert.deepEqual(
    session.of("run_finished").map(({ text, usage }) => [text, usage.input]),
    [
      ["1", 5],
      ["2", 6],
    ],
  );
  assert.deepEqual(session.warnings, []);
});

test("an imported session can be continued", async (t) => {
  const { opened } = await open(whole);
  const model = scriptedModel(({ messages }) => `You said: ${messages.at(-2).text}`);
  const session = await createSession({ model, store: opened.branch(opened.lastSeq) });
  t.after(() => session.close());
  assert.equal((await session.run("What did you say?")).text, "You said: Both are in.");
});

/** Drops, repeats and swaps lines and cuts files short. The fold must accept every outcome, with nothing left running. */
async function survivesDamage(files, rounds) {
  let seed = 1;
  const below = (limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  for (let round = 0; round < rounds; round++) {
    const damaged = files.map((text) => {
      const [meta, ...lines] = text.split("\n");
      for (let edits = below(8); edits > 0; edits--)
        lines.splice(below(lines.length), below(3), lines[below(lines.length)]);
      const body = lines.join("\n");
      return `${meta}\n${below(4) ? body : body.slice(0, below(body.length))}`;
    });
    const session = await open(damaged.filter((_, index) => index !== round % 6));
    assert.ok(session.run?.finished ?? true, `round ${round}`);
    assert.deepEqual([...new Set(session.each("activity"))], ["idle"], `round ${round}`);
  }
}

test("any damage still gives a journal that opens", () => survivesDamage(whole, 300));

const samples = process.env.RIPIENO_CODEX_ROLLOUTS;
for (const [folder, requests] of [
  ["v1", 7],
  ["v2", 8],
  ["v2-0.177", 8],
]) {
  test(`a session that Codex wrote (${folder})`, {
    skip: !samples && "RIPIENO_CODEX_ROLLOUTS is not set",
  }, async () => {
    const files = readdirSync(join(samples, folder)).map((name) =>
      readFileSync(join(samples, folder, name), "utf8"),
    );
    const session = await open(files.toReversed());
    assert.deepEqual(session.warnings, []);
    assert.deepEqual(inputTokens(session), [90 * requests, 270, 90]);
    assert.deepEqual(session.each("role"), [null, "explorer", "default"]);
    assert.deepEqual(session.each("task").slice(1), ["Check the tests too.", "[[b]] task"]);
    assert.deepEqual(
      session.of("agent_spawned").map(({ forkTurns }) => forkTurns),
      [0, null],
    );
    assert.equal(session.of("message_delivered").filter(({ kind }) => kind === "result").length, 3);
    assert.deepEqual(
      session.of("run_finished").map(({ text }) => text),
      ["Both reviews are in."],
    );
    await survivesDamage(files, 60);
  });
}
