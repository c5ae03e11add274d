// npm run test:model [-- [--no-build] <filter>...]
// Runs wasm-tests/model/*.check.mjs with LLAMA_URL (a base URL, ending in /v1) and GGUF_PATH set.
import { parseArgs } from "node:util";
import { ensureLlamaServer, ensureModel, serveModel } from "../wasm-tests/model/setup.mjs";
import { build } from "./lib/build.mjs";
import { findTests, nodeTest } from "./lib/node-test.mjs";
import { main, step } from "./lib/run.mjs";
import { ensureTestTools } from "./lib/setup.mjs";

const { values, positionals } = parseArgs({
  options: { "no-build": { type: "boolean" } },
  allowPositionals: true,
});

await main(async () => {
  const checks = findTests("wasm-tests/model", ".check.mjs", positionals);
  if (!values["no-build"]) await build();
  await ensureTestTools();
  const gguf = await ensureModel();
  const model = await serveModel(await ensureLlamaServer(), gguf);
  try {
    step(`Checking against ${model.url}`);
    await nodeTest(checks, { env: { LLAMA_URL: model.url, GGUF_PATH: gguf }, concurrency: 1, minutes: 60 });
  } finally {
    await model.close();
  }
});
