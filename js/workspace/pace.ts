const SLICE_MS = 10;

/** Gives a function for a long job to await often. It lets the page run once a slice of time is used up. */
export function pacer(signal?: AbortSignal): () => Promise<void> | undefined {
  let sliceStart = performance.now();
  const pause = async (): Promise<void> => {
    await nextTask();
    sliceStart = performance.now();
  };
  return () => {
    signal?.throwIfAborted();
    return performance.now() - sliceStart > SLICE_MS ? pause() : undefined;
  };
}

function nextTask(): Promise<unknown> {
  return new Promise((resolve) => {
    // A hidden tab throttles timers, but not messages.
    if (typeof document === "undefined") return setTimeout(resolve, 0);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = resolve;
    port2.postMessage(0);
  });
}
