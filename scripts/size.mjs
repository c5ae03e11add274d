// npm run size: prints what a page downloads for `ripieno`, and fails if that is over the budget.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "./lib/build.mjs";
import { dist, root } from "./lib/files.mjs";
import { Failure, main } from "./lib/run.mjs";

// What pi-agent-core, the leanest peer, weighs in `npm run bench`.
const budget = 124_678;

const kib = (bytes) => `${(bytes / 1024).toFixed(1)} KiB`;

await main(async () => {
  await build({ only: ["wasm", "js"], release: true });
  const esbuild = await import("esbuild");
  const { outputFiles } = await esbuild.build({
    stdin: { contents: 'export * from "./dist/web/index.js";', resolveDir: root },
    bundle: true,
    minify: true,
    format: "esm",
    write: false,
    logLevel: "error",
  });
  const parts = {
    JavaScript: outputFiles[0].contents,
    "core.wasm": readFileSync(join(dist, "wasm/core.wasm")),
  };
  let total = 0;
  for (const [name, bytes] of Object.entries(parts)) {
    const gzipped = gzipSync(bytes, { level: 9 }).length;
    total += gzipped;
    console.log(`${name.padEnd(12)}${kib(gzipped).padStart(10)} gzipped, ${kib(bytes.length)} raw`);
  }
  console.log(`${"Download".padEnd(12)}${kib(total).padStart(10)} gzipped, of a budget of ${kib(budget)}`);
  if (total > budget) throw new Failure(`The download is ${total - budget} bytes over its budget.`);
});
