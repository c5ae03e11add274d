// The packed tarball runs in every host, with no bundler plugin or setting.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { createServer as createViteServer, build as viteBuild } from "vite";
import webpack from "webpack";
import { bunPath, denoPath, launchBrowser, node24Path, openPage, serveStatic } from "../support/browser.mjs";
import { startWorker } from "../support/workerd.mjs";
import { fanOutResult, otherEntriesResult, tarballProject } from "./project.mjs";

const expected = { fanOut: fanOutResult, otherEntries: otherEntriesResult };

let project;
before(async () => {
  project = await tarballProject();
});
after(() => project.remove());

describe("a fan-out and the other wasm modules run", () => {
  const runtimes = {
    [`Node ${process.versions.node}`]: [process.execPath],
    "Node 24": [node24Path],
    Deno: [denoPath, "run", "--allow-read", "--no-prompt", "--cached-only"],
    Bun: [bunPath, "--no-install"],
  };
  for (const [name, [command, ...args]] of Object.entries(runtimes)) {
    test(`in ${name}`, async () => {
      assert.deepEqual(JSON.parse(await project.run(command, [...args, "print.js"])), expected);
    });
  }

  test("in workerd without nodejs_compat", async (t) => {
    const worker = await startWorker(project.path("edge-worker.js"));
    t.after(() => worker.close());
    assert.deepEqual(await (await fetch(worker.url)).json(), expected);
  });
});

describe("they run in a page and in a Web Worker", () => {
  let browser;
  before(async () => {
    browser = await launchBrowser();
  });
  after(() => browser.close());

  async function checkPage(url) {
    const { page, errors, close } = await openPage(browser, url);
    const wasm = [];
    page.on("request", (request) => request.url().includes(".wasm") && wasm.push(request.url()));
    assert.deepEqual(errors, []);
    assert.deepEqual(await page.evaluate(() => globalThis.app.inPage()), fanOutResult);
    assert.equal(wasm.length, 1, "a fan-out downloads only the core module");
    assert.deepEqual(await page.evaluate(() => globalThis.app.inWorker()), fanOutResult);
    assert.deepEqual(await page.evaluate(() => globalThis.app.otherEntries()), otherEntriesResult);
    assert.deepEqual(errors, []);
    await close();
  }

  async function checkFolder(t, folder) {
    const server = await serveStatic(project.path(folder), { base: "/app/" });
    t.after(() => server.close());
    await checkPage(server.url);
  }

  test("from a Vite build", async (t) => {
    await viteBuild({ root: project.folder, base: "./", logLevel: "error", build: { outDir: "vite" } });
    await checkFolder(t, "vite");
  });

  test("from Vite's development server", async (t) => {
    const vite = await createViteServer({
      root: project.folder,
      logLevel: "error",
      server: { host: "127.0.0.1", port: 0 },
    });
    t.after(() => vite.close());
    await vite.listen();
    await checkPage(vite.resolvedUrls.local[0]);
  });

  test("from a webpack build", async (t) => {
    const config = {
      mode: "production",
      context: project.folder,
      entry: { page: "./page.js" },
      output: { path: project.path("webpack") },
      // Neither bears on whether the bundle works, and minifying takes most of the time.
      optimization: { minimize: false },
      performance: false,
    };
    const stats = await new Promise((resolve, reject) =>
      webpack(config, (error, done) => (error ? reject(error) : resolve(done))),
    );
    assert.ok(!stats.hasErrors() && !stats.hasWarnings(), stats.toString("errors-warnings"));
    project.write("webpack/index.html", project.read("index.html").replace('type="module"', "defer"));
    await checkFolder(t, "webpack");
  });

  test("from a script tag, with no bundler and no import map", async (t) => {
    const asURL = (_, entry = "/index") => `"../node_modules/ripieno/dist/web${entry}.js"`;
    for (const file of ["index.html", "page.js", "web-worker.js", "fan-out.js", "other-entries.js"]) {
      project.write(`plain/${file}`, project.read(file).replace(/"ripieno(\/[\w-]+)?"/g, asURL));
    }
    const server = await serveStatic(project.folder);
    t.after(() => server.close());
    await checkPage(`${server.url}plain/index.html`);
  });
});
