// Runs one case on one adapter's bundle and prints one JSON line. Started by run.mjs with --expose-gc.
import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { cases, scenarios } from "../cases.mjs";
import { unpackScript } from "../mock/file.mjs";
import { createJob } from "./job.mjs";

const { bundle, name, scriptPath, outputsPath, httpURL } = JSON.parse(process.argv[2]);
const spec = cases[name];
const packed = readFileSync(scriptPath);
const script = unpackScript(packed);
const gate = Promise.withResolvers();
const result = { wasm: [] };

function clock() {
  const { user, system } = process.cpuUsage();
  return { cpu: (user + system) / 1000, wall: performance.now() };
}

function since(start) {
  const now = clock();
  return { cpu: now.cpu - start.cpu, wall: now.wall - start.wall };
}

/** Wasm memory counts as external. */
function liveBytes() {
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

/** On Linux, maxRSS starts at the parent process's peak, and VmHWM does not. */
function peakBytes() {
  const status = "/proc/self/status";
  const kib = existsSync(status)
    ? readFileSync(status, "utf8").match(/VmHWM:\s+(\d+)/)[1]
    : process.resourceUsage().maxRSS;
  return kib * 1024;
}

/** Notes the bytes of every wasm module that the run compiles. */
function watchWasm() {
  const note = ([source]) => {
    if (!(source instanceof WebAssembly.Module)) result.wasm.push(Buffer.from(source).toString("base64"));
  };
  const spy = {
    apply: (target, self, args) => note(args) ?? Reflect.apply(target, self, args),
    construct: (target, args) => note(args) ?? Reflect.construct(target, args),
  };
  for (const api of ["compile", "instantiate", "Module"]) WebAssembly[api] = new Proxy(WebAssembly[api], spy);
}

let liveBefore;
const { input, stats, seen } = createJob(spec, script, {
  httpURL,
  gate: gate.promise,
  outputs: outputsPath && JSON.parse(readFileSync(outputsPath, "utf8")),
  onFirstRequest() {
    result.cold = since(beforeImport);
    if (spec.parkAfter) liveBefore = liveBytes();
  },
});
globalThis.fetch = (url) => {
  throw new Error(`blocked fetch to ${url}`);
};

// Node loads its web APIs lazily; browsers and workers have them built in, so load them untimed.
await new Response(new Blob(["x"]).stream().pipeThrough(new TransformStream()), {
  headers: new Headers(),
}).text();
crypto.randomUUID();
if (spec.weighWasm) watchWasm();
const bundleURL = pathToFileURL(bundle).href;
globalThis.gc();

const beforeImport = clock();
const { run } = await import(bundleURL);
const beforeRun = clock();
const running = run(input);
if (spec.parkAfter) {
  const { subs } = scenarios[spec.scenario];
  while (stats.requests <= subs || (!input.plan && seen.deltas < subs * spec.parkAfter)) await sleep(20);
  await sleep(100);
  result.parkedBytes = (liveBytes() - liveBefore) / subs;
  gate.resolve();
}
const answer = await running;
Object.assign(result, since(beforeRun), {
  rss: peakBytes() - packed.length,
  stats,
  seen,
  answerOk: answer === script.expect.answer,
});
process.stdout.write(`${JSON.stringify(result)}\n`, () => process.exit(0));
