// npm builds the package from source when it installs a git URL. This covers what is committed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { repoRoot } from "../support/browser.mjs";
import { emptyProject, fanOutResult, otherEntriesResult } from "./project.mjs";

test("installed from a git URL, it runs a fan-out", async (t) => {
  const project = emptyProject();
  t.after(() => project.remove());
  await project.run("npm", ["install", "--no-audit", `git+${pathToFileURL(repoRoot)}`]);
  const printed = JSON.parse(await project.run(process.execPath, ["print.js"]));
  assert.deepEqual(printed, { fanOut: fanOutResult, otherEntries: otherEntriesResult });
});
