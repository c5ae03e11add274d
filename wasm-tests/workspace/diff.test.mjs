import assert from "node:assert/strict";
import { test } from "node:test";
import { workspace } from "ripieno/workspace";
import { as, gitApply, patch } from "./harness.mjs";

const NAMES = [
  "a",
  "b c",
  " d ",
  'e"f',
  "g\th",
  "é/日本.txt",
  "-i",
  "a b/b c",
  "__proto__",
  "dev/null",
  "#j;$k",
];
const TEXTS = [
  "",
  "\n",
  "x",
  "x\n",
  "x\r\ny\r\n",
  "\ufeff",
  "\ufeffx\r\ny",
  "x\ry\r",
  "-- a\n++ b\n\\ c\n",
  " \t\n\n",
];

test("git applies every change between awkward texts, under awkward names", async () => {
  const cases = NAMES.flatMap((name, shift) =>
    [undefined, ...TEXTS].flatMap((before, row) =>
      [null, ...TEXTS].map((after, column) => ({ path: `${shift}-${row}-${column}/${name}`, before, after })),
    ),
  );
  cases.push(...NAMES.map((path, index) => ({ path, before: TEXTS[index], after: TEXTS[(index + 3) % 10] })));
  const present = (side) =>
    Object.fromEntries(cases.filter((c) => c[side] != null).map((c) => [c.path, c[side]]));
  const ws = await workspace(present("before"));
  for (const { path, after } of cases) await ws.write(path, after);
  assert.deepEqual(ws.files(), present("after"));
  assert.deepEqual(gitApply(present("before"), ws.diff()), present("after"));
});

test("git applies the diff of seeded runs of edits, moves and deletions", async () => {
  let state = 1;
  const below = (count) => {
    state = (state * 48271) % 2147483647;
    return state % count;
  };
  const line = () => ["x\n", "y\r\n", "\n", `${below(50)}\n`][below(4)];
  const lines = (most) => Array.from({ length: below(most) }, line);
  const names = ["a", "a/b", "a/b/c", "d e", 'f"', "g/h"];
  const runs = Array.from({ length: 300 }, (_, run) => `run${run}`);
  const start = Object.fromEntries(
    runs.flatMap((run) => ["a/b", "d e", "g/h"].map((name) => [`${run}/${name}`, lines(40).join("")])),
  );
  const ws = await workspace(start);
  const agent = as(ws, "user");
  for (const run of runs) {
    for (let step = 0; step < 10; step++) {
      const [path, other] = [0, 1].map(() => `${run}/${names[below(names.length)]}`);
      const text = (ws.read(path) ?? "").split(/(?<=\n)/);
      text.splice(below(text.length + 1), below(3), ...lines(3), ["", "end"][below(2)]);
      const act = [
        () => ws.write(path, null),
        () => agent.apply_patch(patch(`*** Update File: ${path}\n*** Move to: ${other}`)),
        () => agent.apply_patch(patch(`*** Update File: ${path}\n*** Move to: ${other}`)),
      ][below(6)];
      await (act?.() ?? ws.write(path, text.join(""))).catch((error) =>
        assert.match(String(error), /is a file|is a folder|exist/),
      );
    }
  }
  assert.ok(ws.changes().filter(({ status }) => status === "renamed").length > 20);
  assert.deepEqual(gitApply(start, ws.diff()), ws.files());
});

test("git applies the diff of long files whose lines were shuffled, cut or repeated", async () => {
  const text = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");
  const texts = [
    text(3000, (n) => n),
    text(3000, (n) => (n * 7919) % 3001),
    text(2400, (n) => (n % 700 < 600 ? (n * n) % 13 : n)),
    text(1000, (n) => (n * n * n) % 13).trimEnd(),
    text(501, () => "same"),
    "",
  ];
  const side = (choose) =>
    Object.fromEntries(texts.flatMap((a, i) => texts.map((b, j) => [`${i}-${j}`, choose(a, b)])));
  const [before, after] = [side((a) => a), side((_, b) => b)];
  const ws = await workspace(before);
  for (const [path, content] of Object.entries(after)) await ws.write(path, content);
  assert.deepEqual(gitApply(before, ws.diff()), after);
});

test("a moved file is a rename, and each change has its counts and its authors", async () => {
  const start = { "a.js": "1\n2\n", "b.js": "3\n", "same.js": "4\n" };
  const ws = await workspace(start);
  await as(ws, "/root/x").apply_patch(patch("*** Update File: a.js\n*** Move to: t.js\n-2\n+two\n+2b"));
  await as(ws, "/root/y").read_file({ path: "t.js" });
  await as(ws, "/root/y").sh("mkdir lib && mv t.js lib/a.js && rm b.js && echo 5 >same.js");
  await ws.write("same.js", "4\n");
  assert.deepEqual(ws.changes(), [
    { path: "b.js", status: "deleted", added: 0, removed: 1, agents: ["/root/y"] },
    {
      path: "lib/a.js",
      status: "renamed",
      from: "a.js",
      added: 2,
      removed: 1,
      agents: ["/root/x", "/root/y"],
    },
  ]);
  assert.equal(
    ws.diff("lib/a.js"),
    "diff --git a/a.js b/lib/a.js\nrename from a.js\nrename to lib/a.js\n--- a/a.js\n+++ b/lib/a.js\n@@ -1,2 +1,3 @@\n 1\n-2\n+two\n+2b\n",
  );
  assert.deepEqual(gitApply(start, ws.diff()), ws.files());
  assert.equal(ws.original("b.js"), "3\n");
});
