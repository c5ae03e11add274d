// npm test [-- [--no-build] <filter>...]
// A filter is `rust`, `bindings`, or part of the path of a wasm-tests/**/*.test.mjs file.
import { parseArgs } from "node:util";
import { build } from "./lib/build.mjs";
import { wholeWorkspace } from "./lib/cargo.mjs";
import { findTests, nodeTest } from "./lib/node-test.mjs";
import { main, run, runSteps } from "./lib/run.mjs";
import { ensureRust, ensureTestRunner, ensureTestTools } from "./lib/setup.mjs";
import { wasmTarget } from "./lib/wasm.mjs";

const { values, positionals } = parseArgs({
  options: { "no-build": { type: "boolean" } },
  allowPositionals: true,
});
const paths = positionals.filter((filter) => filter !== "rust" && filter !== "bindings");
const wanted = (suite) => positionals.length === 0 || positionals.includes(suite);

function testRust() {
  return run("cargo", ["test", ...wholeWorkspace, "--no-fail-fast", "--quiet"]);
}

async function testBindings() {
  const env = { CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER: await ensureTestRunner() };
  await run("cargo", ["test", "--manifest-path", "wasm-tests/bindings/Cargo.toml", "--target", wasmTarget], {
    env,
  });
}

async function testPackage() {
  const files = findTests("wasm-tests", ".test.mjs", paths);
  if (!values["no-build"]) await build();
  await ensureTestTools();
  await nodeTest(files);
}

await main(async () => {
  await ensureRust();
  await runSteps(
    [
      wanted("rust") && ["Rust tests", testRust],
      wanted("bindings") && ["Host bindings, under wasm-bindgen-test", testBindings],
      (positionals.length === 0 || paths.length > 0) && ["The built package, in real hosts", testPackage],
    ].filter(Boolean),
  );
});
