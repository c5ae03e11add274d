// What the Node and the host benchmarks share: options, scripts, and the loop over cases.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { build } from "../../scripts/lib/build.mjs";
import { writeIfChanged } from "../../scripts/lib/files.mjs";
import { Failure } from "../../scripts/lib/run.mjs";
import { cases, scenarios } from "../cases.mjs";
import { packScript } from "../mock/file.mjs";
import { renderScript } from "../mock/script.mjs";
import { benchDir, peers } from "./install.mjs";
import { table } from "./table.mjs";

/** Reads the command line and makes the release build. `lists` gives each list option's `{ all, usual }`. */
export async function start(lists, flags = {}) {
  const { values } = parseArgs({
    options: {
      ...Object.fromEntries(Object.keys(lists).map((name) => [name, { type: "string" }])),
      reps: { type: "string", default: "5" },
      "no-build": { type: "boolean" },
      ...flags,
    },
  });
  for (const [name, { all, usual = all }] of Object.entries(lists)) {
    values[name] = values[name] === "all" ? all : (values[name]?.split(",") ?? usual);
    const unknown = values[name].find((item) => !all.includes(item));
    if (unknown) throw new Failure(`--${name}: ${unknown} is not one of ${all.join(", ")}`);
  }
  if (!/^[1-9]\d*$/.test(values.reps)) throw new Failure("--reps takes a whole number above 0");
  if (!values["no-build"] && values.adapters.includes("ripieno")) {
    await build({ only: ["wasm", "js"], release: true, names: values.profile ?? false });
  }
  return values;
}

export const adapterNames = Object.keys(peers);

/** Ripieno fans out with `spawn_agent` and `wait_agent`, the others with a blocking `task` tool. */
function prepareScript(style, spec) {
  const script = renderScript(scenarios[spec.scenario], style, Boolean(spec.historyKB));
  const path = join(benchDir, "scripts", style);
  writeIfChanged(path, packScript(script));
  writeIfChanged(`${path}.json`, JSON.stringify(script.outputs));
  return { ...script, path, outputsPath: `${path}.json` };
}

/** Calls `once(adapter, name, script)` for each repeat of each case, and prints the table. */
export async function compare({ adapters, cases: names, reps }, once) {
  const results = {};
  for (const name of names) {
    const scripts = {};
    const runs = Object.fromEntries(adapters.map((adapter) => [adapter, []]));
    // Adapters take turns, so that a busy spell falls on all of them.
    for (let repeat = 0; repeat < (name === "size" ? 1 : reps); repeat++) {
      for (const adapter of adapters.filter((adapter) => !runs[adapter].at(-1)?.error)) {
        const style = adapter === "ripieno" ? "spawn" : "task";
        scripts[style] ??= prepareScript(style, cases[name]);
        runs[adapter].push(await once(adapter, name, scripts[style]));
      }
    }
    for (const adapter of adapters)
      console.error(name, adapter, runs[adapter].map((run) => describe(name, run)).join(" | "));
    if (runs.ripieno?.at(-1).error) process.exitCode = 1;
    results[name] = runs;
  }
  console.log(`\n${table(adapters, results)}\n`);
}

function describe(name, { error, detail = "", gzip, cpu, cold }) {
  if (error) return `${error} ${detail}`;
  return gzip ? `${gzip} bytes` : `${Math.round(name === "cold" ? cold.cpu : cpu)} ms`;
}
