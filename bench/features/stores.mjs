// What an append and a read cost in each store, in the host that it is for: node bench/features/stores.mjs
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileStore, memoryStores } from "../../dist/node/stores.js";
import { distDir, launchBrowser, openPage, serveStatic } from "../../wasm-tests/support/browser.mjs";
import { startWorker } from "../../wasm-tests/support/workerd.mjs";

/** Runs in each host, so it uses nothing from this file. Four lines of 2,500 bytes make an append. */
async function measure(store, appends) {
  // workerd's clock moves only with I/O.
  const now = () => new Promise((resolve) => setTimeout(() => resolve(performance.now())));
  const start = await now();
  for (let index = 0; index < appends; index++) {
    await store.append(
      [0, 1, 2, 3].map((line) => `${index} ${line} `.padEnd(2500, "some words ")),
      index * 4,
    );
  }
  const written = await now();
  let lines = 0;
  for (const _ of await store.read()) lines++;
  const read = await now();
  if (lines !== appends * 4) throw new Error(`${lines} lines came back`);
  await store.delete();
  return { append: (written - start) / appends, read: read - written };
}

const folder = mkdtempSync(join(tmpdir(), "ripieno-bench-"));
writeFileSync(
  join(folder, "worker.mjs"),
  `import { durableObjectStore } from "ripieno/stores";
  export class Subject {
    constructor(ctx) { this.store = durableObjectStore(ctx.storage); }
    async fetch(request) { return Response.json(await (${measure})(this.store, await request.json())); }
  }
  export default { fetch: (request, env) => env.SUBJECT.get(env.SUBJECT.newUniqueId()).fetch(request) };`,
);
const worker = await startWorker(join(folder, "worker.mjs"), { objects: { SUBJECT: "Subject" } });
const handle = ({ url }, response) => url === "/" && response.setHeader("content-type", "text/html").end();
const [browser, site] = await Promise.all([launchBrowser(), serveStatic(distDir, { handle })]);
try {
  const { page } = await openPage(browser, site.url);
  const stores = {
    "memory, Node": (appends) => measure(memoryStores().open("a"), appends),
    "file, Node": (appends) => measure(fileStore(join(folder, "a.jsonl")), appends),
    "IndexedDB, Chromium": (appends) =>
      page.evaluate(
        `import("/web/stores.js").then((stores) => (${measure})(stores.indexedDbStore("a"), ${appends}))`,
      ),
    "Durable Object, workerd": async (appends) =>
      (await fetch(worker.url, { method: "POST", body: `${appends}` })).json(),
  };
  console.log(
    "| Wall ms, median of 3 | Append, to 1 MB | Append, to 10 MB | Read 1 MB | Read 10 MB |\n|---|--:|--:|--:|--:|",
  );
  for (const [name, run] of Object.entries(stores)) {
    const sizes = [];
    for (const appends of [100, 1000])
      sizes.push([await run(appends), await run(appends), await run(appends)]);
    const cells = ["append", "read"].flatMap((key) =>
      sizes.map((runs) => runs.map((one) => one[key]).sort((a, b) => a - b)[1]),
    );
    console.log(`| ${name} | ${cells.map((cell) => cell.toFixed(cell < 1 ? 2 : 1)).join(" | ")} |`);
  }
} finally {
  await Promise.all([worker.close(), browser.close(), site.close()]);
  rmSync(folder, { recursive: true });
}
