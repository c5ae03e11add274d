// What a session costs in workerd, through the client: node bench/features/edge.mjs (Linux only).
// The model is scripted, on loopback, and in this process, so its own cost is not counted.
import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { connect } from "../../dist/node/client.js";
import { answerFor, fanOut, startEdge } from "../../wasm-tests/edge/fan-out.mjs";
import { startModelServer } from "../../wasm-tests/support/model-server.mjs";

const words = (count) => Array(count).fill("word ");
const cases = {
  "One answer of 200 deltas": {
    sessions: 30,
    script: () => ({ text: words(200) }),
    answer: words(200).join(""),
  },
  "6 sub-agents, each with a tool call": {
    sessions: 30,
    script: fanOut(() => delay(Math.random() * 50)),
    answer: answerFor("a"),
  },
  "One answer of 10,000 deltas": {
    sessions: 10,
    script: () => ({ text: words(10_000) }),
    answer: words(10_000).join(""),
  },
  "One answer of 100,000 deltas": {
    sessions: 3,
    script: () => ({ text: words(100_000) }),
    answer: words(100_000).join(""),
  },
};

/** User and system time of all threads. Linux counts it in hundredths of a second. */
function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

console.log(
  "| Per session | CPU ms | Worker requests | Subrequests | Object requests | Rows inserted | Journal lines | Stored KB |\n|---|--:|--:|--:|--:|--:|--:|--:|",
);
for (const [name, { sessions, script, answer }] of Object.entries(cases)) {
  const model = await startModelServer(script);
  const worker = await startEdge(model);
  let requests = 0;
  const counted = (url, init) => ++requests && fetch(url, init);
  async function once(id) {
    const session = await connect({
      url: `${worker.url}/sessions`,
      id,
      headers: { authorization: "Bearer ann" },
      fetch: counted,
    });
    if ((await session.run("job a")).text !== answer) throw new Error("The answer is wrong.");
    await session.suspend();
    return [...session.journal()].length;
  }
  try {
    const lines = await once("warm-up");
    const before = { cpu: cpuMs(worker.pid), requests, subrequests: model.requests.length };
    for (let index = 0; index < sessions; index++) await once(`s${index}`);
    const totals = [
      cpuMs(worker.pid) - before.cpu,
      requests - before.requests,
      model.requests.length - before.subrequests,
    ];
    const last = await (await fetch(`${worker.url}/probe/object/s${sessions - 1}`)).json();
    const { rows, bytes } = last;
    const cells = [
      ...totals.map((total) => total / sessions),
      last.requests,
      rows.ripieno_journal + rows.ripieno_ledger,
      lines,
      bytes / 1000,
    ];
    console.log(`| ${name} | ${cells.map(Math.round).join(" | ")} |`);
  } finally {
    await worker.close();
    await model.close();
  }
}
