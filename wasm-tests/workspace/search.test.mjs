import assert from "node:assert/strict";
import { test } from "node:test";
import { workspace } from "ripieno/workspace";
import { as } from "./harness.mjs";

test("seeded patterns find the same lines as JavaScript's RegExp", async () => {
  let state = 7;
  const pick = (choices) => {
    state = (state * 48271) % 2147483647;
    return choices[state % choices.length];
  };
  const some = (choices, counts) => Array.from({ length: pick(counts) }, () => pick(choices)).join("");
  const line = () => some(["foo", "FOO", "Bar", "bar", " ", "(", "1", "é", "É", "über"], [0, 1, 3, 5, 9]);
  const lines = { a: Array.from({ length: 40 }, line), "b/c": Array.from({ length: 40 }, line) };
  const { search } = as(
    await workspace({ a: `${lines.a.join("\n")}\n`, "b/c": `\ufeff${lines["b/c"].join("\r\n")}\r\n` }),
    "/root",
  );
  const pieces = [
    "foo",
    "Bar",
    "(foo|bar)",
    "(FOO)?",
    "(Bar|\\d)",
    "é",
    "über",
    "\\s",
    "\\w+",
    "[^f]",
    ".*",
    "\\(",
    "\\b",
    "^",
    "$",
    "|",
  ];
  let found = 0;
  for (let round = 0; round < 1000; round++) {
    const query = { pattern: some(pieces, [1, 2, 3, 4]), ignore_case: pick([true, false]) };
    const regex = new RegExp(query.pattern, query.ignore_case ? "i" : "");
    const expected = Object.entries(lines).flatMap(([path, texts]) =>
      texts.flatMap((text, index) => (regex.test(text) ? `${path}:${index + 1}:${text}\n` : [])),
    );
    assert.equal(await search(query), expected.join("") || "No matches.", JSON.stringify(query));
    found += expected.length;
  }
  assert.ok(found > 10_000);
});

test("a search covers every batch of a large tree, and sees the latest writes", async () => {
  const files = Object.fromEntries(
    Array.from({ length: 30 }, (_, n) => [`f${n}.txt`, `${"hay\n".repeat(50_000)}pin`]),
  );
  const agent = as(await workspace(files), "/root");
  await agent.write_file({ path: "f9.txt", content: "hay" });
  await agent.write_file({ path: "z/new.md", content: "pin" });
  assert.equal((await agent.search({ pattern: "pin" })).split("\n").length, 31);
  assert.equal(await agent.search({ pattern: "pin", glob: "*.md" }), "z/new.md:1:pin\n");
  assert.equal(await agent.search({ pattern: "pin", path: "f8.txt" }), "f8.txt:50001:pin\n");
  await assert.rejects(agent.search({ pattern: "pin", path: "../" }), /outside the workspace/);
});
