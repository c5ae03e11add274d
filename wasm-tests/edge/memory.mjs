import { once } from "node:events";
import { WebSocket } from "ws";

/** Reads the memory of a worker that `startEdge` began with `inspect`: V8's own counts, and every wasm memory. */
export async function memoryOf(worker) {
  const socket = new WebSocket(`ws://127.0.0.1:${worker.inspectorPort}/main`);
  await once(socket, "open");
  socket.on("error", () => {});
  const waiting = new Map();
  socket.on("message", (data) => {
    const { id, result, error } = JSON.parse(data);
    waiting.get(id)?.(error ? Promise.reject(new Error(error.message)) : result);
  });
  const ask = (method) =>
    new Promise((resolve) => {
      waiting.set(waiting.size + 1, resolve);
      socket.send(JSON.stringify({ id: waiting.size, method }));
    });

  return async ({ collect = true } = {}) => {
    if (collect) await (await fetch(`${worker.url}/probe/collect`)).json();
    const counts = await (await fetch(`${worker.url}/probe/memory`)).json();
    const { usedSize, embedderHeapUsedSize, backingStorageSize } = await ask("Runtime.getHeapUsage");
    const jsBytes = usedSize + embedderHeapUsedSize + backingStorageSize;
    return { ...counts, jsBytes, bytes: counts.wasmBytes + jsBytes };
  };
}

export const megabytes = (bytes) => (bytes / 1e6).toFixed(1);
