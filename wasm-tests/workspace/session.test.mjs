import assert from "node:assert/strict";
import { test } from "node:test";
import { createSession, replay } from "ripieno";
import { memoryStore } from "ripieno/stores";
import { scriptedModel } from "ripieno/testing";
import { workspace, workspaceHistory } from "ripieno/workspace";
import { as } from "./harness.mjs";

const call = (name, args = {}) => ({ calls: [{ name, arguments: args }] });
const write = (path, content) => call("write_file", { path, content });
const spawn = (task_name, more) => call("spawn_agent", { task_name, message: "Work.", ...more });
const open = (ws, script, options) =>
  createSession({ model: scriptedModel(script), tools: ws.tools, ...options });
const outputs = (session, agent) =>
  session
    .transcript(agent)
    .filter(({ type }) => type === "tool_output")
    .map(({ text }) => text);
const events = (records) =>
  records.map((data, index) => ({ type: "tool_state", name: "workspace", seq: index + 1, data }));

test("every point of a journal shows the files as they were, and a branch goes on from there", async () => {
  const ws = workspace({ a: "0" });
  const session = await open(ws, [
    write("a", "1"),
    write("b", "2"),
    call("shell", { command: "rm a" }),
    "Done.",
  ]);
  await session.run("Go.");
  const journal = await replay(session.journal());
  const history = await workspaceHistory(journal.events());
  const views = new Set(Array.from({ length: journal.lastSeq + 1 }, (_, seq) => history.at(seq)));
  const states = [undefined, { a: "0" }, { a: "1" }, { a: "1", b: "2" }, { b: "2" }];
  assert.deepEqual(
    [...views].map((view) => view?.files()),
    states,
  );
  assert.equal(history.at().diff(), ws.diff());

  const { seq } = journal.events().find(({ type }) => type === "tool_finished");
  const branched = await workspace({ ignored: "since the journal has files" });
  const branch = await open(branched, [write("a", "1"), write("c", "3"), "Done."], {
    store: journal.branch(seq),
  });
  await branch.resume();
  assert.deepEqual(branched.files(), { a: "1", c: "3" });
  assert.equal(branched.original("a"), "0");
  assert.deepEqual(ws.files(), { b: "2" });
});

test("a history follows a live session, and its earlier views stay put", async () => {
  const ws = await workspace({ a: "0" });
  const session = await open(ws, [write("a", "1"), "Done."]);
  const stored = async () => (await replay(session.journal())).events();
  const history = await workspaceHistory(await stored());
  const start = history.at();
  await session.run("Go.");
  await ws.write("b", "mine");
  await Promise.all([history.extend(await stored()), history.extend(await stored())]);
  assert.deepEqual([start.files(), history.at().files()], [{ a: "0" }, { a: "1", b: "mine" }]);
  assert.deepEqual(
    history
      .at()
      .changes()
      .map(({ agents }) => agents),
    [["/root"], ["user"]],
  );
});

test("what each agent has and has not read survives a restore", async () => {
  const store = memoryStore();
  const ws = await workspace({ seen: "0", unseen: "0" });
  const script = [
    call("read_file", { path: "seen" }),
    "Read.",
    write("seen", "2"),
    write("unseen", "2"),
    "Done.",
  ];
  const first = await open(ws, script, { store });
  await Promise.all([ws.write("seen", "1"), ws.write("unseen", "1")]);
  await first.run("Read.");
  await first.suspend();

  const restored = await workspace();
  const second = await open(restored, script, { store });
  await second.run("Write.");
  assert.deepEqual(restored.files(), { seen: "2", unseen: "1" });
  assert.match(outputs(second, "/root").at(-1), /unseen was changed by user/);
});

test("a read does not excuse a write that the model sent before it saw the text", async () => {
  const ws = await workspace({ a: "0" });
  const both = { calls: [...call("read_file", { path: "a" }).calls, ...write("a", "blind").calls] };
  const session = await open(ws, [both, write("a", "{{outputs.0}} and more"), "Done."], {
    store: memoryStore(),
  });
  await ws.write("a", "mine");
  await session.run("Go.");
  assert.match(outputs(session, "/root")[1], /changed by user.*together with your read/);
  assert.equal(ws.read("a"), "mine and more");
});

test("arguments of the wrong type are refused", async () => {
  const ws = await workspace({ a: "0" });
  const session = await open(ws, [write("a", 1), write(["a"], "1"), call("shell"), "Done."]);
  await session.run("Go.");
  const [content, path, command] = outputs(session, "/root");
  assert.match(content, /content/);
  assert.match(path, /path/);
  assert.match(command, /command/);
  assert.deepEqual(ws.files(), { a: "0" });
});

test("large starting files are whole after a cut at any line of the journal", async () => {
  const text = (seed) => Array.from({ length: 60_000 }, (_, line) => `é ${line * seed}\r\n`).join("");
  const files = { a: text(3), b: text(5), c: text(7), d: text(11), e: "\ufeffsmall" };
  const lines = [...(await open(workspace(files), [])).journal()];
  assert.ok(lines.join("").length < 1_500_000 && lines.length > 4);
  for (let count = 1; count <= lines.length; count++) {
    const session = await open(workspace(files), [], { store: memoryStore(lines.slice(0, count)) });
    const restored = workspace();
    await open(restored, [], { store: memoryStore([...session.journal()]) });
    assert.deepEqual(restored.files(), files);
  }
});

test("the files do not use up the conversation's room", async () => {
  const files = Object.fromEntries(Array.from({ length: 5 }, (_, index) => [index, "x".repeat(10_000)]));
  const session = await open(workspace(files), ["Done."], { limits: { maxSessionBytes: 40_000 } });
  assert.equal((await session.run("Go.")).text, "Done.");
});

test("a workspace serves one open session, and brings its changes to the next", async () => {
  const ws = await workspace({ a: "0" });
  const first = await open(ws, [write("a", "1"), "Done."]);
  await assert.rejects(open(ws, []), { code: "invalid_config", message: /still open/ });
  await first.run("Go.");
  await first.close();
  await ws.write("b", "mine");
  const second = await open(ws, []);
  const history = await workspaceHistory((await replay(second.journal())).events());
  assert.deepEqual([history.at().files(), history.at().original("a")], [{ a: "1", b: "mine" }, "0"]);
});

test("files that cannot load fail createSession, when workspace() was not awaited", async () => {
  await assert.rejects(open(workspace({ "../a": "" }), []), { code: "invalid_input", message: /outside/ });
});

test("an explorer and its child cannot write, through the shell either", async () => {
  const ws = await workspace({ a: "0" });
  const attempts = [write("a", "1"), call("shell", { command: "cat a; rm a" }), "Done."];
  const script = {
    "/root": [spawn("e", { agent_type: "explorer" }), call("wait_agent"), "Done."],
    "/root/e": [spawn("w", { agent_type: "worker" }), call("wait_agent"), ...attempts],
    "/root/e/w": attempts,
  };
  const session = await open(ws, script, { limits: { maxDepth: 2 } });
  await session.run("Go.");
  assert.deepEqual(ws.files(), { a: "0" });
  for (const agent of ["/root/e", "/root/e/w"])
    assert.match(outputs(session, agent).at(-1), /^0\n.*only read/s);
});

test("with needsApproval, reads go ahead and only approved writes happen", async () => {
  const ws = await workspace({ a: "0" }, { needsApproval: true });
  const script = [
    call("read_file", { path: "a" }),
    write("b", "1"),
    call("shell", { command: "rm a" }),
    "Done.",
  ];
  const session = await open(ws, script);
  const asked = [];
  session.on(({ type, id, tool }) => {
    if (type !== "approval_requested") return;
    asked.push([tool, ws.paths()]);
    session.submit({ type: "exec_approval", id, decision: tool === "shell" ? "denied" : "approved" });
  });
  await session.run("Go.");
  assert.deepEqual(asked, [
    ["write_file", ["a"]],
    ["shell", ["a", "b"]],
  ]);
  assert.deepEqual(ws.files(), { a: "0", b: "1" });
});

test("a write reports success only once the store has it", async () => {
  const inner = memoryStore();
  const append = (lines, stored) => {
    if (lines.some((line) => line.includes("splices"))) throw new Error("disk full");
    return inner.append(lines, stored);
  };
  const ws = await workspace();
  await open(ws, [], { store: { read: () => inner.read(), append } });
  await assert.rejects(as(ws, "/root").write_file({ path: "a", content: "1" }), { code: "store_error" });
});

// Stored data: this list only ever grows.
const VERSION_1 = [
  { version: 1, type: "files", part: 0, deflated: "eJxLZDDkYgAAApEAnQ==" },
  { version: 1, type: "files", part: 1, files: [["b", "é2\n"]] },
  { version: 1, type: "start", parts: 2 },
  { version: 1, type: "change", step: 1, by: "/root/x", files: [{ path: "b", splices: [[2, 1, "two"]] }] },
  { version: 1, type: "read", by: "/root", path: "b", whole: true },
  {
    version: 1,
    type: "change",
    step: 2,
    by: "/root",
    files: [
      { path: "a", splices: null },
      { path: "c", splices: [[0, 0, "1\n"]], from: "a" },
    ],
  },
];

test("records of version 1 open", async () => {
  const view = (await workspaceHistory(events(VERSION_1))).at();
  assert.deepEqual(view.files(), { b: "étwo\n", c: "1\n" });
  assert.deepEqual(
    view.changes().map(({ status }) => status),
    ["modified", "renamed"],
  );
});

test("a damaged or newer record is refused with its cause", async () => {
  const change = (file) => ({ ...VERSION_1[3], files: [file] });
  for (const [index, record, message] of [
    [0, { ...VERSION_1[0], version: 2 }, /needs a newer Ripieno/],
    [0, null, /no version/],
    [0, { ...VERSION_1[0], deflated: "!" }, /base64/],
    [0, { ...VERSION_1[0], deflated: "eJxLZDDk" }, /cannot be read/],
    [1, { ...VERSION_1[1], part: 2 }, /part of the starting files is missing/],
    [1, { ...VERSION_1[1], files: [["../b", ""]] }, /outside the workspace/],
    [1, { ...VERSION_1[1], files: [["b", 1]] }, /where text belongs/],
    [3, change({ path: "b", splices: [[1, 1, ""]] }), /does not fit b/],
    [3, change({ path: "b", splices: [[-1, 1, ""]] }), /whole number/],
    [3, change({ path: "../b", splices: [] }), /outside the workspace/],
    [3, VERSION_1[4], /Change 2 follows change 0/],
  ]) {
    await assert.rejects(workspaceHistory(events(VERSION_1.with(index, record))), {
      code: "invalid_journal",
      message,
    });
  }
});
