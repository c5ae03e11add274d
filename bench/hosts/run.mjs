// npm run bench:hosts: the stream and fan-out cases in Chromium and workerd.
import { copyFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { dist, root, writeIfChanged } from "../../scripts/lib/files.mjs";
import { Failure, main } from "../../scripts/lib/run.mjs";
import { ensurePackages, ensureTestTools } from "../../scripts/lib/setup.mjs";
import { cases } from "../cases.mjs";
import { installAdapter } from "../lib/install.mjs";
import { verified } from "../lib/job.mjs";
import { compare, start } from "../lib/measure.mjs";

const hostCases = ["stream-event", "stream-16k", "fanout-8", "fanout-100", "fanout-1000"];

/** The CPU time of each thread of a process. Hosts coarsen or freeze their own clocks. */
function threadMs(pid) {
  const read = (thread) =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10) / 1e6;
  return new Map(readdirSync(`/proc/${pid}/task`).map((thread) => [thread, read(thread)]));
}

/** Adds the CPU time of the busiest process: Chromium keeps idle renderers beside the page's. */
async function timed(pids, work) {
  const before = pids.map(threadMs);
  const result = await work();
  const spent = (pid, i) =>
    [...threadMs(pid)].reduce((sum, [thread, ms]) => sum + ms - (before[i].get(thread) ?? 0), 0);
  return { ...result, cpu: Math.max(...pids.map(spent)) };
}

/** Writes an entry file that has `run` and `prepare` in scope. */
function writeEntry(folder, adapter, name, code) {
  const imports = `import { run } from "./adapters/${adapter}.mjs";
import { prepare } from ${JSON.stringify(join(root, "bench/hosts/in-host.mjs"))};`;
  writeIfChanged(join(folder, name), `${imports}\n${code}\n`);
  return join(folder, name);
}

// Each takes an installed adapter, and gives a function that runs one case in a fresh process.
const hosts = {
  async chromium(folder, adapter) {
    const { build } = await import("esbuild");
    const { launchBrowser, openPage, serveStatic } = await import("../../wasm-tests/support/browser.mjs");
    const site = join(folder, "site");
    const entry = writeEntry(
      folder,
      adapter,
      "page.mjs",
      "globalThis.prepare = (...args) => prepare(run, ...args);",
    );
    await build({
      entryPoints: [entry],
      outdir: join(site, "js"),
      bundle: true,
      format: "esm",
      minify: true,
      tsconfigRaw: {},
      logLevel: "error",
    });
    writeIfChanged(
      join(site, "index.html"),
      '<!doctype html><script type="module" src="js/page.js"></script>',
    );
    if (adapter === "ripieno")
      writeIfChanged(join(site, "wasm/core.wasm"), readFileSync(join(dist, "wasm/core.wasm")));

    return async (name, script) => {
      copyFileSync(script.path, join(site, "script"));
      const browser = await launchBrowser();
      const server = await serveStatic(site);
      try {
        const { page } = await openPage(browser, server.url);
        await page.evaluate(async (name) => {
          globalThis.job = globalThis.prepare(name, await (await fetch("script")).arrayBuffer());
        }, name);
        const { processInfo } = await (await browser.newBrowserCDPSession()).send(
          "SystemInfo.getProcessInfo",
        );
        const renderers = processInfo.filter(({ type }) => type === "renderer").map(({ id }) => id);
        return await timed(renderers, () => page.evaluate(() => globalThis.job()));
      } finally {
        await Promise.all([browser.close(), server.close()]);
      }
    };
  },

  async workerd(folder, adapter) {
    const { startWorker } = await import("../../wasm-tests/support/workerd.mjs");
    const handler = `let job;
export default {
  async fetch(request) {
    if (request.method === "GET") return Response.json(await job());
    job = prepare(run, new URL(request.url).pathname.slice(1), await request.arrayBuffer());
    return new Response();
  },
};`;
    const entry = writeEntry(folder, adapter, "worker.mjs", handler);

    return async (name, script) => {
      const worker = await startWorker(entry);
      try {
        await fetch(`${worker.url}/${name}`, { method: "POST", body: readFileSync(script.path) });
        return await timed([worker.pid], async () => {
          const response = await fetch(worker.url);
          if (!response.ok) throw new Error(worker.log.join("\n"));
          return response.json();
        });
      } finally {
        await worker.close();
      }
    };
  },
};

await main(async () => {
  if (!existsSync("/proc/self/schedstat"))
    throw new Failure("This benchmark reads CPU time from Linux's /proc.");
  const options = await start({
    adapters: { all: ["ripieno", "pi", "minimal", "openai-agents", "vercel-ai"], usual: ["ripieno", "pi"] },
    cases: { all: hostCases },
    hosts: { all: Object.keys(hosts) },
  });
  await ensurePackages();
  await ensureTestTools();
  for (const host of options.hosts) {
    const runners = {};
    for (const adapter of options.adapters)
      runners[adapter] = await hosts[host](await installAdapter(adapter), adapter);
    console.log(`In ${host}:`);
    await compare(options, (adapter, name, script) =>
      runners[adapter](name, script).then(
        (run) => verified(adapter, cases[name], script, run),
        (error) => ({ error: "fails", detail: error.message }),
      ),
    );
  }
});
