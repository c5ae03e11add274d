// npm run bench: runs each case in a fresh Node process, checks the work and prints a table.
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { builtinModules } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { root } from "../scripts/lib/files.mjs";
import { main } from "../scripts/lib/run.mjs";
import { ensurePackages } from "../scripts/lib/setup.mjs";
import { cases } from "./cases.mjs";
import { benchDir, installAdapter, installNode } from "./lib/install.mjs";
import { verified } from "./lib/job.mjs";
import { adapterNames, compare, start } from "./lib/measure.mjs";
import { mockServer } from "./mock/server.mjs";
import { newStats } from "./mock/transport.mjs";

const env = {
  NODE_ENV: "production",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  LANGSMITH_TRACING: "false",
  LANGCHAIN_TRACING_V2: "false",
  // With background callbacks, LangGraph drops deltas under load.
  LANGCHAIN_CALLBACKS_BACKGROUND: "false",
};

// How an adapter's two bundles differ from a plain browser bundle.
const exceptions = {
  // Timed as installed, since its wasm is a file beside its code.
  ripieno: { timed: { external: ["ripieno"] } },
  // It imports Node built-ins.
  deepagents: {
    timed: {
      platform: "node",
      banner: { js: 'import{createRequire as __cr}from"node:module";const require=__cr(import.meta.url);' },
    },
    weighed: { external: ["node:*", ...builtinModules] },
  },
};

async function bundle(adapter, { profile }) {
  const { build } = await import("esbuild");
  const folder = await installAdapter(adapter);
  const bundles = {};
  for (const use of ["timed", "weighed"]) {
    bundles[use] = join(folder, `${use}.mjs`);
    await build({
      entryPoints: [join(folder, `adapters/${adapter}.mjs`)],
      outfile: bundles[use],
      bundle: true,
      format: "esm",
      minify: use === "weighed" || !profile,
      legalComments: "none",
      logLevel: "silent",
      // Keeps the repository's tsconfig, which maps `ripieno` to its source, out of it.
      tsconfigRaw: {},
      ...exceptions[adapter]?.[use],
    });
  }
  return bundles;
}

async function runCase({ node, bundles, options }, adapter, name, script) {
  const spec = cases[name];
  const stats = newStats();
  const server = spec.http ? await mockServer(script, stats, spec) : undefined;
  const job = {
    name,
    bundle: bundles[adapter].timed,
    scriptPath: script.path,
    outputsPath: adapter === "bare" ? script.outputsPath : undefined,
    httpURL: server?.baseURL,
  };
  const profile = options.profile ? ["--cpu-prof", `--cpu-prof-name=${adapter}.${name}.cpuprofile`] : [];
  const args = ["--expose-gc", "--max-old-space-size=4096", ...profile, join(root, "bench/lib/child.mjs")];
  try {
    const { stdout } = await promisify(execFile)(node, [...args, JSON.stringify(job)], {
      cwd: join(benchDir, "profiles"),
      env,
      maxBuffer: 1 << 28,
      timeout: options.cap * 1000,
      killSignal: "SIGKILL",
    });
    return verified(adapter, spec, script, {
      ...JSON.parse(stdout.trim().split("\n").at(-1)),
      ...(server && { stats }),
    });
  } catch (error) {
    if (error.killed) return { error: "time-out" };
    const lines = (error.stderr ?? error.message).split("\n").filter((line) => line && line.length < 500);
    return {
      error: /heap out of memory/.test(error.stderr) ? "out of memory" : "fails",
      detail: lines.slice(0, 8).join("\n"),
    };
  } finally {
    server?.close();
  }
}

/** The browser bundle, and every wasm module that a plain run compiled. */
function weigh(bundlePath, run) {
  const files = [readFileSync(bundlePath), ...run.wasm.map((module) => Buffer.from(module, "base64"))];
  return { gzip: files.reduce((sum, bytes) => sum + gzipSync(bytes, { level: 9 }).length, 0) };
}

await main(async () => {
  const options = await start(
    { adapters: { all: adapterNames, usual: ["ripieno", "pi", "bare"] }, cases: { all: Object.keys(cases) } },
    { cap: { type: "string", default: "60" }, profile: { type: "boolean" } },
  );
  await ensurePackages();
  mkdirSync(join(benchDir, "profiles"), { recursive: true });
  const context = { node: await installNode(), bundles: {}, options };
  for (const adapter of options.adapters) context.bundles[adapter] = await bundle(adapter, options);
  await compare({ ...options, reps: options.profile ? 1 : options.reps }, async (adapter, name, script) => {
    const run = await runCase(context, adapter, name, script);
    return name === "size" && !run.error ? weigh(context.bundles[adapter].weighed, run) : run;
  });
  if (options.profile) console.error(`Profiles are in ${join(benchDir, "profiles")}`);
});
