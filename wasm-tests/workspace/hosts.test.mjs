import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import {
  bunPath,
  denoPath,
  distDir,
  launchBrowser,
  openPage,
  quietEnv,
  serveStatic,
} from "../support/browser.mjs";
import { startWorker } from "../support/workerd.mjs";
import { EXPECTED, PROJECT } from "./collision.mjs";
import { gitApply } from "./harness.mjs";

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
let browser;
let server;

before(async () => {
  browser = await launchBrowser();
  server = await serveStatic(distDir, {
    handle({ url }, response) {
      if (url === "/collision.mjs") {
        return response
          .writeHead(200, { "content-type": "text/javascript" })
          .end(readFileSync(beside("collision.mjs")));
      }
      if (url !== "/" && url !== "/strict") return false;
      const policy = url === "/strict" ? { "content-security-policy": "worker-src 'self'" } : {};
      return response
        .writeHead(200, { "content-type": "text/html", ...policy })
        .end("<!doctype html><title>Test</title>");
    },
  });
});

after(() => Promise.all([browser.close(), server.close()]));

async function inPage(t, path = "") {
  const opened = await openPage(browser, server.url + path);
  t.after(opened.close);
  return opened;
}

function assertRecovered({ failures, files, diff }) {
  assert.equal(failures.length, 1, JSON.stringify(failures));
  assert.equal(failures[0][0], "/root/debug");
  assert.match(failures[0][1], /src\/config.js was changed by \/root\/port since you read it/);
  assert.deepEqual(files, EXPECTED);
  assert.deepEqual(gitApply(PROJECT, diff), EXPECTED);
}

test("in Chromium, two workers collide on a file, recover, and leave a diff that git applies", async (t) => {
  const { page, errors } = await inPage(t);
  const result = await page.evaluate(async () => {
    const entries = await Promise.all(
      ["index", "testing", "workspace"].map((name) => import(`/web/${name}.js`)),
    );
    return (await import("/collision.mjs")).collide(Object.assign({}, ...entries));
  });
  assertRecovered(result);
  assert.deepEqual(errors, []);
});

for (const [name, program, args] of [
  ["Node", process.execPath, []],
  [
    "Deno",
    denoPath,
    ["run", "--allow-read", "--allow-env", "--no-config", "--no-lock", "--node-modules-dir=manual"],
  ],
  ["Bun", bunPath, ["--no-install"]],
]) {
  test(`they do so in ${name}, which then exits`, async () => {
    const options = { env: quietEnv, cwd: beside("."), timeout: 25_000 };
    const { stdout } = await promisify(execFile)(
      program,
      [...args, beside("collision.program.mjs")],
      options,
    );
    assertRecovered(JSON.parse(stdout));
  });
}

test("they do so in workerd, where the shell must be asked for", async (t) => {
  const worker = await startWorker(beside("collision.worker.mjs"), {});
  t.after(() => worker.close());
  const result = await (await fetch(worker.url)).json();
  assertRecovered(result);
  assert.equal(result.hasShell, false);
});

test("a page loads the search and the shell only when they are used, and outlives an endless command", async (t) => {
  const { page } = await inPage(t);
  const { early, stopped, next } = await page.evaluate(async () => {
    const { workspace } = await import("/web/workspace.js");
    const ws = await workspace({ a: "1" }, { shellTimeoutMs: 3000 });
    const context = { agent: "/root", readOnly: false, signal: new AbortController().signal };
    await ws.tools.read_file.execute({ path: "a" }, context);
    const early = performance.getEntriesByType("resource").map(({ name }) => name);
    const sh = (command) => ws.tools.shell.execute({ command }, context).catch(String);
    const stopped = await sh(
      "rm a; awk 'BEGIN { for (i = 0; i < 99999; i++) for (j = 0; j < 99999; j++) x++ }'",
    );
    return { early, stopped, next: await sh("cat a") };
  });
  assert.deepEqual(
    early.filter((url) => /\.wasm|vendor/.test(url)),
    [`${server.url}wasm/workspace.wasm`],
  );
  assert.match(stopped, /Stopped after 3 s/);
  assert.equal(next, "1");
});

test("a page whose policy forbids the shell's worker is told so", async (t) => {
  const { page } = await inPage(t, "strict");
  const message = await page.evaluate(async () => {
    const { tools } = await (await import("/web/workspace.js")).workspace();
    const context = { agent: "/root", readOnly: false, signal: new AbortController().signal };
    return tools.shell.execute({ command: "ls" }, context).catch(String);
  });
  assert.match(message, /worker-src blob:/);
});

test("a folder changes only when it is saved, and never loses work that the workspace has not seen", async (t) => {
  const { page } = await inPage(t);
  await page.evaluate(async () => {
    const api = await import("/web/workspace.js");
    const folder = await navigator.storage.getDirectory();
    const put = async (name, text) => {
      const stream = await (await folder.getFileHandle(name, { create: true })).createWritable();
      await stream.write(text);
      await stream.close();
    };
    const start = { ".gitignore": ".env", ".env": "KEY=1", a: "\ufeff1\r\n", b: "2" };
    for (const [name, text] of Object.entries(start)) await put(name, text);
    const disk = async () => (await api.readFolder(folder)).files;
    const ws = await api.workspace(await disk());
    Object.assign(window, { put, disk, ws, save: () => api.saveToFolder(ws, folder) });
    await ws.write("a", "\ufeffone\r\n");
    await ws.write("b", null);
    await ws.write("new/c", "3");
  });
  const run = (code) => page.evaluate(`(async () => { ${code} })()`);
  assert.deepEqual(await run("return disk()"), { ".gitignore": ".env", a: "\ufeff1\r\n", b: "2" });

  const blocked = await run("await put('b', 'mine'); await ws.write('.env', ''); return save()");
  assert.deepEqual(blocked, { saved: [], conflicts: [".env", "b"] });
  assert.equal((await run("return disk()")).a, "\ufeff1\r\n");

  const saved = await run("await put('b', '2'); await ws.write('.env', null); return save()");
  assert.deepEqual(saved, { saved: ["a", "b", "new/c"], conflicts: [] });
  assert.deepEqual(await run("return disk()"), { ".gitignore": ".env", a: "\ufeffone\r\n", "new/c": "3" });

  const again = await run(
    "await ws.write('a', ws.original('a')); await ws.write('new/c', '4'); return save()",
  );
  assert.deepEqual(again, { saved: ["a", "new/c"], conflicts: [] });
  assert.deepEqual(await run("return disk()"), await run("return ws.files()"));
});

test("a disk that ignores case loses no file to a rename that changes only the case", async (t) => {
  const { page } = await inPage(t);
  const outcomes = await page.evaluate(async () => {
    const api = await import("/web/workspace.js");
    const root = await navigator.storage.getDirectory();
    const outcomes = {};
    for (const [kind, fold] of [
      ["ignoring", (name) => name.toLowerCase()],
      ["minding", (name) => name],
    ]) {
      // The browser's own disk minds case. Those of macOS and Windows do not.
      const real = await root.getDirectoryHandle(kind, { create: true });
      const folder = {
        getFileHandle: (name, options) => real.getFileHandle(fold(name), options),
        removeEntry: (name) => real.removeEntry(fold(name)),
      };
      const file = await folder.getFileHandle("button.js", { create: true });
      await new Blob(["1"]).stream().pipeTo(await file.createWritable());
      const ws = await api.workspace({ "button.js": "1" });
      await ws.write("Button.js", "1");
      const copied = await api.saveToFolder(ws, folder);
      await ws.write("button.js", null);
      const moved = await api.saveToFolder(ws, folder);
      outcomes[kind] = [copied.conflicts, moved.conflicts, (await api.readFolder(real)).files];
    }
    return outcomes;
  });
  assert.deepEqual(outcomes, {
    ignoring: [["Button.js"], ["Button.js"], { "button.js": "1" }],
    minding: [[], [], { "Button.js": "1" }],
  });
});

test("the files of a folder input open without the folder's own name", async (t) => {
  const { page } = await inPage(t);
  await page.setContent("<input type=file webkitdirectory>");
  await page.setInputFiles("input", beside("."));
  const { name, files } = await page.evaluate(async () =>
    (await import("/web/workspace.js")).readFolder(document.querySelector("input").files),
  );
  assert.equal(name, "workspace");
  assert.equal(files["collision.mjs"], readFileSync(beside("collision.mjs"), "utf8"));
});
