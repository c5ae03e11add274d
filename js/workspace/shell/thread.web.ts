import type { RunJob } from "./job.ts";
import { threadPool } from "./pool.ts";

export const canStop: boolean = true;

export const runJob: RunJob = threadPool(() => (source, listener) => {
  const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  const worker = new Worker(url);
  worker.onmessage = ({ data }) => listener.message(data);
  worker.onerror = (event) => {
    event.preventDefault();
    listener.fail(
      event.message || "its worker did not start. The page's policy must allow `worker-src blob:`.",
    );
  };
  return {
    post: (message) => worker.postMessage(message),
    stop() {
      worker.terminate();
      URL.revokeObjectURL(url);
    },
  };
});
