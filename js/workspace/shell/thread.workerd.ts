import type { RunJob } from "./job.ts";

/** workerd has no threads, so only the platform's CPU limit ends a command that never pauses. */
export const canStop: boolean = false;

// Its clock stands still while code runs, and an isolate has 128 MB.
const limits = {
  maxCommandCount: 20_000,
  maxJqIterations: 1_000_000,
  maxStringLength: 8_000_000,
  maxLiveBytes: 32_000_000,
};

export const runJob: RunJob = async (job, read, signal) => {
  const { execute } = await import("./execute.ts");
  return execute(job, async (path) => read(path), { signal, limits }).finally(() => signal.throwIfAborted());
};
