// The part of a run that happens inside the page or the worker.
import { cases } from "../cases.mjs";
import { createJob } from "../lib/job.mjs";
import { unpackScript } from "../mock/file.mjs";

/** Does the untimed set-up, and returns the function to time. */
export function prepare(run, name, packed) {
  const script = unpackScript(new Uint8Array(packed));
  const { input, stats, seen } = createJob(cases[name], script);
  return async () => ({ answerOk: (await run(input)) === script.expect.answer, stats, seen });
}
