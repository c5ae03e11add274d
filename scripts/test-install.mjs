// npm run test:install [-- <filter>...]: the installs that compile everything from scratch.
import { findTests, nodeTest } from "./lib/node-test.mjs";
import { main } from "./lib/run.mjs";
import { ensureRust } from "./lib/setup.mjs";

await main(async () => {
  await ensureRust();
  await nodeTest(findTests("wasm-tests/packaging", ".slow.mjs", process.argv.slice(2)), {
    concurrency: 1,
    minutes: 30,
  });
});
