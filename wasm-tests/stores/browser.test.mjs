import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { distDir, launchBrowser, openPage, serveStatic } from "../support/browser.mjs";
import { gate, startModelServer } from "../support/model-server.mjs";

const PAGE = `<!doctype html><script type="module">
  import { createSession } from "/web/index.js";
  import { indexedDbStore } from "/web/stores.js";
  window.opened = createSession({
    model: { api: "responses", name: "scripted", baseUrl: new URLSearchParams(location.search).get("model") },
    forkTurns: "none",
    tools: { charge: { description: "Has an effect.", execute: () => String(++localStorage.charges) } },
    store: indexedDbStore("session"),
  });
  localStorage.charges ??= 0;
</script>`;

let browser, site;
before(async () => {
  const handle = ({ url }, response) =>
    url.startsWith("/?") && response.setHeader("content-type", "text/html").end(PAGE);
  [browser, site] = await Promise.all([launchBrowser(), serveStatic(distDir, { handle })]);
});
after(() => Promise.all([browser.close(), site.close()]));

/** Starts a run, and returns once one child is done and the other is held in its last response. */
async function halfwayRun(t) {
  const held = gate();
  const reached = gate();
  const spawn = (name) => ({
    name: "spawn_agent",
    arguments: { task_name: name, message: `You are ${name}.` },
  });
  const model = await startModelServer(({ userText, turn, last }) => {
    if (userText.includes("You are quick")) return "Quick is done.";
    if (userText.includes("You are slow")) {
      if (turn === 0) return { calls: [{ name: "charge", arguments: {} }] };
      reached.open();
      return { text: "Slow is done.", gate: held };
    }
    if (turn === 0) return { calls: [spawn("quick"), spawn("slow"), { name: "wait_agent", arguments: {} }] };
    return last.text.match(/\w+ is done\./g).join(" ");
  });
  const url = `${site.url}?model=${model.baseUrl}`;
  const { page, errors, close } = await openPage(browser, url);
  t.after(() => close().then(model.close));
  await page.evaluate(async () => {
    const session = await opened;
    window.outcome = session.run("Go").catch((error) => error.code);
    for await (const { type, agent } of session.events())
      if (type === "task_finished" && agent === "/root/quick") break;
  });
  await reached;
  return { page, errors, url, model, held };
}

const names = async () => (await opened).agents().map(({ id, path, nickname }) => ({ id, path, nickname }));
const resume = async () => (await (await opened).resume()).text;

test("a run goes on after a reload, and repeats only the response that was cut off", async (t) => {
  const { page, errors, model, held } = await halfwayRun(t);
  const before = await page.evaluate(names);
  const asked = model.requests.length;
  await page.reload();
  held.open();
  assert.equal(await page.evaluate(resume), "Quick is done. Slow is done.");
  assert.deepEqual(await page.evaluate(names), before);
  assert.equal(model.requests.length, asked + 2, "the slow child's last response, and the root's");
  assert.equal(await page.evaluate(() => localStorage.charges), "1");
  assert.deepEqual(errors, []);
});

test("when a second tab takes the run over, the first ends without acting again", async (t) => {
  const { page, url, model, held } = await halfwayRun(t);
  const asked = model.requests.length;
  const second = await page.context().newPage();
  await second.goto(url);
  const resumed = second.evaluate(resume);
  await model.waitForRequests(asked + 1);
  held.open();
  assert.equal(await resumed, "Quick is done. Slow is done.");
  assert.equal(await page.evaluate(() => outcome), "store_error");
  assert.equal(model.requests.length, asked + 2);
});
