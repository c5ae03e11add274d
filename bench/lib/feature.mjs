// What the core's feature benchmarks share: a mock that costs little, and a table at two sizes.
import { execFileSync } from "node:child_process";
import { parseArgs } from "node:util";
import { renderStream } from "../../wasm-tests/support/model-server/streams.mjs";

const REPEATS = 3;

/** One scripted response as chunks of bytes: an event each, or `chunkBytes` each. */
export function render(api, step, chunkBytes) {
  const { content, ending } = renderStream({ api, model: "mock", index: 0 }, step);
  if (!chunkBytes) return (content + ending).split(/(?<=\n\n)/).map((event) => Buffer.from(event));
  const bytes = Buffer.from(content + ending);
  return Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, index) =>
    bytes.subarray(index * chunkBytes, (index + 1) * chunkBytes),
  );
}

/** A model that answers with `choose(origin)`'s chunks. It makes no real stream, whose cost is the host's. */
export function mockModel(api, choose) {
  const headers = new Headers({ "content-type": "text/event-stream" });
  async function fetch(_url, _init, origin) {
    const chunks = await choose(origin);
    let next = 0;
    const reader = {
      read: async () => ({ done: next === chunks.length, value: chunks[next++] }),
      cancel: async () => {},
    };
    return { status: 200, headers, body: { getReader: () => reader } };
  }
  return { api, name: "mock", baseUrl: "https://mock.invalid/v1", contextWindow: 1e9, fetch };
}

export const noLimits = { maxThreads: 1e6, maxSpawns: 1e6, maxRequests: 1e6, maxSessionBytes: 1e9 };

/** CPU milliseconds of all threads. */
export async function cpu(work) {
  globalThis.gc();
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/** KiB of heap and external memory, wasm included. */
export async function heldKiB() {
  // Buffers are freed a turn after the collection that finds them dead.
  for (let round = 0; round < 2; round++) await new Promise((turn) => setTimeout(turn, 10, globalThis.gc()));
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / 1024;
}

/**
 * Prints `cases`, `{ name: [size, async (size) => figure] }`, at their size and at ten times it. Each run has
 * a fresh process, so it includes JIT warm-up. Arguments choose the cases whose names contain them.
 */
export async function report(cases) {
  const { values, positionals } = parseArgs({
    options: { size: { type: "string" } },
    allowPositionals: true,
  });
  if (values.size) return console.log(await cases[positionals[0]][1](Number(values.size)));

  const once = (name, size) =>
    Number(execFileSync(process.execPath, ["--expose-gc", process.argv[1], name, `--size=${size}`]));
  const median = (name, size) =>
    Array.from({ length: REPEATS }, () => once(name, size)).sort((a, b) => a - b)[REPEATS >> 1];
  console.log(
    `| CPU ms unless stated, median of ${REPEATS} | N | At N | At 10 N | Ratio |\n|---|--:|--:|--:|--:|`,
  );
  for (const [name, [size]] of Object.entries(cases)) {
    if (positionals.length > 0 && !positionals.some((part) => name.includes(part))) continue;
    const [small, large] = [median(name, size), median(name, size * 10)];
    const cells = [small, large, large / small].map((figure) => figure.toFixed(figure < 100 ? 1 : 0));
    console.log(`| ${name} | ${size.toLocaleString("en-US")} | ${cells.join(" | ")} |`);
  }
}
