// The entry of the shell's worker thread. The build bundles it into the string `#shell-source`.
import { describe } from "../../error.ts";
import { execute } from "./execute.ts";
import type { FromWorker, ToWorker } from "./job.ts";

interface Port {
  postMessage(message: FromWorker): void;
  addEventListener(type: "message", listener: (event: { data: ToWorker }) => void): void;
}

const port = (globalThis as { parentPort?: Port }).parentPort ?? (globalThis as unknown as Port);
const reads = new Map<number, (bytes: Uint8Array) => void>();
let lastId = 0;

function read(path: string): Promise<Uint8Array> {
  return new Promise((resolve) => {
    reads.set(++lastId, resolve);
    port.postMessage({ id: lastId, read: path });
  });
}

port.addEventListener("message", ({ data }) => {
  if ("job" in data) {
    execute(data.job, read).then(
      (result) => port.postMessage({ result }),
      (error: unknown) => port.postMessage({ error: describe(error) }),
    );
  } else {
    reads.get(data.id)?.(data.bytes);
    reads.delete(data.id);
  }
});
