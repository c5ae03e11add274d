import { execute } from "./execute.ts";
import type { RunJob } from "./job.ts";

// workerd has no threads and its clock stands still while code runs, so counts must bound a command.
export const runJob: RunJob = (job, read, signal) =>
  execute(job, async (path) => read(path), {
    signal,
    without: ["awk"],
    limits: {
      maxCommandCount: 20_000,
      maxStringLength: 8_000_000,
      maxLiveBytes: 32_000_000,
      maxJqIterations: 1_000_000,
    },
  }).finally(() => signal.throwIfAborted());
