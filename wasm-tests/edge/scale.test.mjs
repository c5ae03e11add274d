// RIPIENO_SESSIONS sets how many sessions are opened and closed. The default is 200, and the full check 2000.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { gate, startModelServer } from "../support/model-server.mjs";
import { answerFor, CHILDREN, fanOut, faults, startEdge } from "./fan-out.mjs";
import { megabytes, memoryOf } from "./memory.mjs";
import { caller, connector, eventually, upTo } from "./serve.mjs";

async function deploy(t, script) {
  const model = await startModelServer(script);
  const worker = await startEdge(model, { inspect: true });
  t.after(() => worker.close().then(model.close));
  const url = `${worker.url}/sessions`;
  return { model, worker, memory: await memoryOf(worker), api: caller(url), connect: connector(t, url) };
}

test("100 sessions of 6 sub-agents run at once within 128 MB, while a third of the clients leave", async (t) => {
  const held = gate();
  const { model, worker, memory, api, connect } = await deploy(
    t,
    fanOut(({ kind, turn }) => kind === "part" && turn === 1 && held),
  );
  let peak = 0;
  let isOver = false;
  const sampling = (async () => {
    for (; !isOver; await delay(250)) peak = Math.max(peak, (await memory({ collect: false })).bytes);
  })();

  const clients = await Promise.all(
    upTo(100).map(async (n) => {
      const session = await connect(`s${n}`);
      const client = { n, session, heard: "" };
      session.on((event) => (client.heard += event.type === "text_delta" ? event.text : ""));
      client.run = session.run(`job tag${n}`, { id: "run" }).catch((error) => error);
      return client;
    }),
  );
  await model.waitForRequests(100 * (1 + 2 * CHILDREN));
  const atOnce = await memory();
  const leaves = ({ n }) => n % 3 === 0;
  for (const { session } of clients.filter(leaves)) await session.suspend();
  held.open();
  await Promise.all([model.waitForRequests(100 * (2 + 2 * CHILDREN)), ...clients.map(({ run }) => run)]);
  const peakOfRuns = peak;

  const { made } = await memory({ collect: false });
  for (const client of clients) {
    const tag = `tag${client.n}`;
    const { run } = await eventually(() =>
      api(`/s${client.n}`).then(({ json }) => json.run.finished && json),
    );
    assert.equal(run.text, answerFor(tag));
    const outcome = await client.run;
    assert.equal(outcome.text ?? outcome.code, leaves(client) ? "interrupted" : answerFor(tag));
    const { text: journal } = await api(`/s${client.n}/journal`);
    assert.deepEqual(new Set(`${journal} ${client.heard}`.match(/tag\d+/g)), new Set([tag]));
    const again = await connect(`s${client.n}`);
    assert.deepEqual(again.state().run, run);
    await again.suspend();
  }
  const reloads = (await memory({ collect: false })).made - made;
  isOver = true;
  await sampling;
  t.diagnostic(
    `with 600 streams open: ${megabytes(atOnce.wasmBytes)} MB of wasm and ${megabytes(atOnce.jsBytes)} MB of JS`,
  );
  t.diagnostic(
    `with garbage, at most ${megabytes(peakOfRuns)} MB; ${megabytes(peak)} MB with 300 reads, which made ${reloads} instances`,
  );
  // A session that was collected is loaded once more, and a collection between its reads may cost another.
  assert.ok(reloads < 150);
  assert.equal(atOnce.instances, 100);
  assert.ok(Math.max(atOnce.bytes, peak) < 128e6);
  assert.equal(model.requests.length, 100 * (2 + 2 * CHILDREN));
  assert.deepEqual(faults(worker), []);
});

const SESSIONS = Number(process.env.RIPIENO_SESSIONS ?? 200);

test(`memory is flat over ${SESSIONS} sessions that are opened and closed`, async (t) => {
  const { model, memory, connect } = await deploy(t, ({ last }) => `${last.text} ${"word ".repeat(20)}`);
  let opened = 0;
  async function cycle(until) {
    const client = async () => {
      while (opened < until) {
        const n = opened++;
        const session = await connect(`s${n}`);
        assert.ok((await session.run(`${n} ${"x".repeat(5000)}`)).text.startsWith(`${n} `));
        await (n % 2 ? session.close() : session.delete());
      }
    };
    await Promise.all(upTo(8).map(client));
    model.requests.length = 0;
    // workerd evicts an idle object after 10 s by its own clock.
    return eventually(() => memory().then((measured) => measured.objects === 0 && measured), 1000);
  }
  const early = await cycle(SESSIONS / 4);
  const late = await cycle(SESSIONS);
  t.diagnostic(
    `after ${SESSIONS / 4}: ${megabytes(early.bytes)} MB; after ${SESSIONS}: ${megabytes(late.bytes)} MB`,
  );
  assert.deepEqual([early.instances, late.instances], [0, 0]);
  // Well under one session's text for each session.
  assert.ok(late.bytes - early.bytes < 1e6 + 500 * SESSIONS);
});
