// node scripts/build.mjs [--only wasm|wasm:<name>|js|www|types,...] [--release] [--names]
//   --release  also runs wasm-opt
//   --names    keeps function names in the wasm, for profilers and stack traces
import { parseArgs } from "node:util";
import { build } from "./lib/build.mjs";
import { main } from "./lib/run.mjs";

const { values } = parseArgs({
  options: {
    only: { type: "string", multiple: true, default: [] },
    release: { type: "boolean" },
    names: { type: "boolean" },
  },
});

await main(() => build({ ...values, only: values.only.flatMap((list) => list.split(",")) }));
