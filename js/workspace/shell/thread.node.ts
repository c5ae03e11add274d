import { describe } from "../../error.ts";
import type { RunJob } from "./job.ts";
import { threadPool } from "./pool.ts";

const PRELUDE = 'globalThis.parentPort = require("node:worker_threads").parentPort;';

export const canStop: boolean = true;

export const runJob: RunJob = threadPool(async () => {
  const { Worker } = await import("node:worker_threads");
  return (source, listener) => {
    const resourceLimits = { maxOldGenerationSizeMb: 1024 };
    const worker = new Worker(PRELUDE + source, { eval: true, env: {}, execArgv: [], resourceLimits });
    worker.on("message", (message) => listener.message(message));
    worker.on("error", (error) => listener.fail(describe(error)));
    // While a command runs, its time limit keeps the process alive.
    worker.unref();
    return { post: (message) => worker.postMessage(message), stop: () => void worker.terminate() };
  };
});
