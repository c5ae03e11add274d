// just-bash checks its time limit only between commands, so only ending its thread bounds it.
import type { FromWorker, RunJob, ToWorker } from "./job.ts";

interface Thread {
  post(message: ToWorker): void;
  stop(): void;
}

interface Listener {
  message(message: FromWorker): void;
  fail(reason: string): void;
}

/** Starts a worker from its source. It calls whichever functions `listener` has at the time. */
type StartThread = (source: string, listener: Listener) => Thread;

/** How long a thread waits for the next command. Starting one takes about a tenth of a second. */
const IDLE_MS = 30_000;

export function threadPool(loadStarter: () => StartThread | Promise<StartThread>): RunJob {
  let spare: { thread: Thread; listener: Listener; timer: ReturnType<typeof setTimeout> } | undefined;

  function takeSpare(): typeof spare {
    const taken = spare;
    clearTimeout(taken?.timer);
    spare = undefined;
    return taken;
  }

  function keep(thread: Thread, listener: Listener): void {
    const dismiss = (): void => takeSpare()?.thread.stop();
    dismiss();
    spare = { thread, listener, timer: setTimeout(dismiss, IDLE_MS) };
    spare.timer.unref?.();
    listener.fail = () => spare?.thread === thread && dismiss();
  }

  return async (job, read, signal) => {
    const [{ default: source }, start] = await Promise.all([import("#shell-source"), loadStarter()]);
    signal.throwIfAborted();
    const reused = takeSpare();
    const listener = reused?.listener ?? { message() {}, fail() {} };
    const thread = reused?.thread ?? start(source, listener);
    return new Promise((resolve, reject) => {
      const release = (): void => {
        signal.removeEventListener("abort", abort);
        listener.message = listener.fail = () => {};
      };
      const fail = (reason: unknown): void => {
        release();
        thread.stop();
        reject(reason);
      };
      const abort = (): void => fail(signal.reason);
      signal.addEventListener("abort", abort);
      listener.fail = (reason) => fail(`The shell failed, and changed no file: ${reason}`);
      listener.message = (message) => {
        if ("read" in message) return thread.post({ id: message.id, bytes: read(message.read) });
        if ("error" in message) return listener.fail(message.error);
        release();
        keep(thread, listener);
        resolve(message.result);
      };
      thread.post({ job });
    });
  };
}
