import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { repoRoot } from "../support/browser.mjs";
import { api, play } from "./harness.mjs";

const manual = readFileSync(join(repoRoot, "docs/teaching.md"), "utf8");

test("the manual's example lesson runs", async (t) => {
  const lesson = api.parseLesson(manual.match(/```json\n(.*?)```/s)[1]);
  const { text, events } = await play(t, lesson);
  assert.equal(text, "2 notes.");
  assert.equal(events.filter(api.captioner(lesson)).length, 1);
});

test("the manual lists every lesson", () => {
  for (const { id } of api.lessons) assert.ok(manual.includes(`| \`${id}\` |`), id);
});
