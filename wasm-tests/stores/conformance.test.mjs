import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { fileStores, memoryStores } from "ripieno/stores";
import {
  bunPath,
  denoPath,
  launchBrowser,
  openPage,
  quietEnv,
  repoRoot,
  serveStatic,
} from "../support/browser.mjs";
import { startWorker } from "../support/workerd.mjs";
import { cases, listsItsStores } from "./conformance.mjs";

const scratch = mkdtempSync(join(tmpdir(), "ripieno-stores-"));
const newFolder = () => mkdtempSync(join(scratch, "set-"));
after(() => rmSync(scratch, { recursive: true }));

for (const [kind, newSet] of [
  ["memory", memoryStores],
  ["file", () => fileStores(newFolder())],
]) {
  describe(kind, () => {
    for (const [name, run] of Object.entries(cases)) test(name, () => run(newSet().open));
    test("a set lists its stores", () => listsItsStores(newSet()));
  });
}

for (const [runtime, ...command] of [
  ["Deno", denoPath, "run", "--allow-read", "--allow-write"],
  ["Bun", bunPath],
]) {
  test(`file, in ${runtime}`, async () => {
    const args = [
      ...command.slice(1),
      fileURLToPath(new URL("./conformance.files.mjs", import.meta.url)),
      newFolder(),
    ];
    const { stdout } = await promisify(execFile)(command[0], args, { env: quietEnv });
    assert.equal(stdout, `passed ${Object.keys(cases).length}\n`);
  });
}

describe("IndexedDB, in Chromium", () => {
  let browser, site, page;
  before(async () => {
    const handle = ({ url }, response) =>
      url === "/" && response.setHeader("content-type", "text/html").end();
    [browser, site] = await Promise.all([launchBrowser(), serveStatic(repoRoot, { handle })]);
    ({ page } = await openPage(browser, site.url));
  });
  after(() => Promise.all([browser.close(), site.close()]));

  const inPage = (name) =>
    page.evaluate(async (name) => {
      const { indexedDbStores } = await import("/dist/web/stores.js");
      const { cases, listsItsStores } = await import("/wasm-tests/stores/conformance.mjs");
      const set = indexedDbStores(name);
      await (name === "set" ? listsItsStores(set) : cases[name](set.open));
    }, name);
  for (const name of Object.keys(cases)) test(name, () => inPage(name));
  test("a set lists its stores", () => inPage("set"));

  test("an open store does not block deleting its database, and works on afterwards", async () => {
    const lines = await page.evaluate(async () => {
      const store = (await import("/dist/web/stores.js")).indexedDbStore("a");
      await store.append(["old"], 0);
      await new Promise((onsuccess) => Object.assign(indexedDB.deleteDatabase("ripieno"), { onsuccess }));
      await store.append(["new"], 0);
      return store.read();
    });
    assert.deepEqual(lines, ["new"]);
  });

  test("a file store says what to use instead", async () => {
    const open = page.evaluate(async () => (await import("/dist/web/stores.js")).fileStore("a.jsonl"));
    await assert.rejects(open, /need Node, Deno or Bun.*indexedDbStore/);
  });
});

describe("Durable Object, in workerd", () => {
  let worker;
  before(async () => {
    worker = await startWorker(new URL("./conformance.worker.mjs", import.meta.url), {
      objects: { SUBJECT: "Subject" },
    });
  });
  after(() => worker.close());

  for (const name of Object.keys(cases)) {
    test(name, async () => {
      const { error, rowBytes } = await (await fetch(worker.url, { method: "POST", body: name })).json();
      assert.equal(error, undefined);
      // Local workerd accepts larger rows than Cloudflare does.
      assert.ok(Math.max(...rowBytes) < 2_000_000);
      if (name === "a new store is empty") assert.deepEqual(rowBytes, [], "reading made a table");
    });
  }
});
