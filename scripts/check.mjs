// npm run check: formatting, lints and types, for both languages.
import { readFileSync } from "node:fs";
import { build } from "./lib/build.mjs";
import { nativeOnly, wholeWorkspace } from "./lib/cargo.mjs";
import { generatedPath, generateTypes } from "./lib/generated.mjs";
import { Failure, main, run, runSteps, runTool, which } from "./lib/run.mjs";
import { wasmTarget } from "./lib/wasm.mjs";

const clippy = (...args) =>
  run("cargo", ["clippy", "--quiet", ...wholeWorkspace, "--all-targets", ...args, "--", "-D", "warnings"]);

async function checkGenerated() {
  if ((await generateTypes()) === readFileSync(generatedPath, "utf8")) return;
  throw new Failure("js/generated/types.ts is stale. Run `npm run generate`.");
}

await main(async () => {
  // tsc needs the types of the glue.
  await build({ only: ["wasm"] });
  if (which("rustup")) await run("rustup", ["--quiet", "component", "add", "rustfmt", "clippy"]);
  await runSteps([
    ["rustfmt", () => run("cargo", ["fmt", "--all", "--check"])],
    ["clippy, native", () => clippy()],
    [
      "clippy, wasm32",
      () => clippy("--target", wasmTarget, ...nativeOnly.map((name) => `--exclude=${name}`)),
    ],
    ["Biome", () => runTool("@biomejs/biome/bin/biome", ["ci", "--error-on-warnings"])],
    ["tsc", () => runTool("typescript/bin/tsc", [])],
    ["Generated types", checkGenerated],
  ]);
});
