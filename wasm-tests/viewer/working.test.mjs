import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { createHandler, toNodeListener } from "ripieno/server";
import { memoryStores } from "ripieno/stores";
import { scriptedModel } from "ripieno/testing";
import { gate } from "../support/model-server.mjs";
import {
  agent,
  agentLabels,
  agents,
  button,
  connectTo,
  finalAnswer,
  NETWORK_NOISE,
  playLesson,
  position,
  send,
  spawn,
  tab,
  useModel,
  useSite,
  wait,
} from "./harness.mjs";

const visit = useSite();
const isChild = (request) => /Do \w+\./.test(request.userText);

/** A root that spawns `names` and waits. Each child streams until `finish` opens. */
async function startTeam(t, names, options) {
  const finish = gate();
  const server = await useModel(t, (request) => {
    if (isChild(request)) return { text: `Heard: ${request.last.text}`, gate: finish };
    return request.turn === 0
      ? { calls: [...names.map((name) => spawn(name)), wait] }
      : `Root: ${request.last.text}`;
  });
  const page = await visit(t, "", options);
  await connectTo(page, server.baseUrl);
  return { page, server, finish };
}

test("stepping back and forth by keyboard visits the same states", async (t) => {
  const page = await playLesson(visit, t, "parallel-review");
  const last = await position(page).inputValue();
  const moment = async () => [await position(page).inputValue(), ...(await agentLabels(page))].join("|");
  await agent(page, "/root").click();
  await page.keyboard.press("Home");
  assert.equal(await agents(page).count(), 1);
  assert.equal(await finalAnswer(page).count(), 0);
  const forward = [];
  while ((await position(page).inputValue()) !== last) {
    await page.keyboard.press("ArrowRight");
    forward.push(await moment());
  }
  assert.ok(forward.some((state) => /Root, orchestrator, Waiting.*Working.*Done/.test(state)));
  for (const state of forward.toReversed().slice(0, 25)) {
    assert.equal(await moment(), state);
    await page.keyboard.press("ArrowLeft");
  }
});

test("dragging the timeline scrubs, and play goes on from there to the end", async (t) => {
  const page = await playLesson(visit, t, "parallel-review");
  const { x, y, width } = await page.locator(".staff").first().boundingBox();
  await page.mouse.move(x + width * 0.9, y + 5);
  await page.mouse.down();
  const late = Number(await position(page).inputValue());
  await page.mouse.move(x + width * 0.4, y + 5);
  await page.mouse.up();
  assert.ok(Number(await position(page).inputValue()) < late);
  assert.equal(await finalAnswer(page).count(), 0);
  await page.getByLabel("Speed").selectOption("4");
  await button(page, "Play").click();
  await finalAnswer(page).waitFor();
});

test("“What the model saw” is the request that the server got", async (t) => {
  const { page, server, finish } = await startTeam(t, ["one"]);
  finish.open();
  await send(page, "Delegate.");
  await finalAnswer(page).waitFor();
  await tab(page, "What the model saw");
  assert.match(
    await page.getByRole("list", { name: "tokens by origin" }).innerText(),
    /Inherited 0.*Reports ≈/s,
  );
  await page.getByLabel("HTTP body").check();
  const shown = async () => JSON.parse(await page.getByRole("region", { name: "HTTP body" }).innerText());
  assert.deepEqual(await shown(), server.requests[2].body);
  await agent(page, "/root/one").click();
  assert.deepEqual(await shown(), server.requests[1].body);
  await agent(page, "/root").click();
  await button(page, "Previous request").click();
  assert.deepEqual(await shown(), server.requests[0].body);
});

test("a branch takes a new limit or a new prompt, and every run is kept", async (t) => {
  const { page, server, finish } = await startTeam(t, ["one", "two", "three"]);
  finish.open();
  await send(page, "Delegate.");
  await finalAnswer(page).waitFor();

  await button(page, "Go to the start").click();
  await button(page, "Step forward").click();
  await button(page, "Branch").click();
  await page.getByLabel("Slots").fill("2");
  await button(page, "Start the branch").click();
  await button(page, "Branch 1").waitFor();
  await finalAnswer(page).waitFor();
  assert.equal(await agents(page).count(), 3);
  await page.getByText("No free slot").waitFor();

  await button(page, "Branch").click();
  await page.getByLabel("Prompt of the branch").fill("Delegate again.");
  await button(page, "Start the branch").click();
  await button(page, "Branch 2").waitFor();
  await finalAnswer(page).waitFor();
  assert.equal(server.requests.findLast((request) => !isChild(request)).userText, "Delegate again.");

  await page.reload();
  await button(page, "Original").click();
  await agent(page, "/root/three").waitFor();
  await button(page, "Runs").click();
  assert.equal(await page.getByRole("dialog").getByRole("listitem").count(), 3);
  await button(page, "Delete").first().click();
  await button(page, "Delete for good").click();
  await page.getByRole("dialog").getByText("Branch 2").waitFor({ state: "detached" });
});

test("any agent can be messaged, interrupted and closed", async (t) => {
  const { page, finish } = await startTeam(t, ["one", "two", "three"]);
  await send(page, "Delegate.");
  await agent(page, "/root/three").click();
  await button(page, /^Close /).click();
  await agent(page, "/root/two").click();
  await button(page, /^Interrupt /).click();
  await agent(page, "/root/one").click();
  await page.getByRole("textbox", { name: /^Message / }).fill("Use metric units.");
  await page.keyboard.press("Enter");
  await page.getByRole("list", { name: /queue/ }).getByText("Use metric units.").waitFor();
  finish.open();
  assert.match(await finalAnswer(page).innerText(), /Heard: Use metric units\./);
  assert.deepEqual(
    (await agentLabels(page)).slice(1).map((label) => label.split(", ")[2]),
    ["Done", "Interrupted", "Closed"],
  );
});

test("Stop ends the whole tree", async (t) => {
  const { page, server } = await startTeam(t, ["one", "two"]);
  await send(page, "Delegate.");
  await server.waitForRequests(3);
  await button(page, "Stop").click();
  await Promise.all(server.requests.map((request) => request.closed));
  await button(page, "Stop").waitFor({ state: "detached" });
  assert.equal(await agents(page, /Interrupted/).count(), 3);
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("a run that a reload cut off is shown, spends nothing, and resumes on request", async (t) => {
  const { page, server, finish } = await startTeam(t, ["one"]);
  await send(page, "Delegate.");
  await page.getByText("Heard:").waitFor();
  await page.reload();
  await button(page, "Resume").waitFor();
  assert.equal(await agents(page).count(), 2);
  assert.equal(server.requests.length, 2);
  finish.open();
  await button(page, "Resume").click();
  assert.match(await finalAnswer(page).innerText(), /Heard:/);
  assert.equal(server.requests.length, 4);
});

test("a limit changes in the middle of a run", async (t) => {
  const { page, finish } = await startTeam(t, ["one", "two"]);
  await tab(page, "Setup");
  await page.getByLabel("Slots").fill("1");
  await page.getByLabel("When full").selectOption("queue");
  await button(page, "Apply").click();
  await page.getByText("Slots 0 of 1").waitFor();
  await send(page, "Delegate.");
  await agents(page, /Queued/).waitFor();
  await tab(page, "Setup");
  await page.getByLabel("Slots").fill("2");
  await button(page, "Apply").click();
  await page.getByText("Slots 2 of 2").waitFor();
  finish.open();
  await tab(page, "Transcripts");
  await finalAnswer(page).waitFor();
});

test("a role written as TOML reaches the child, and a broken one names its line", async (t) => {
  const server = await useModel(t, (request) =>
    isChild(request) || request.turn > 0
      ? "Done."
      : { calls: [spawn("one", "Do one.", { agent_type: "critic" }), wait] },
  );
  const page = await visit(t);
  await connectTo(page, server.baseUrl);
  await tab(page, "Setup");
  await page.getByLabel("A new role").fill('name = "critic"\nnickname_candidates = Ada');
  await button(page, "Apply").click();
  assert.match(await page.getByRole("alert").innerText(), /\.toml:2/);
  await page
    .getByLabel("A new role")
    .fill('name = "critic"\nnickname_candidates = ["Ada"]\ndeveloper_instructions = "Be blunt."');
  await button(page, "Apply").click();
  await page.getByText("with the roles critic").waitFor();
  await send(page, "Delegate.");
  await agents(page, "Ada, critic, Done").waitFor();
  assert.match(server.requests[1].instructions, /Be blunt\./);
});

test("a remote session is run from the page, and found again after a reload", async (t) => {
  const page = await visit(t, "", { allowed: NETWORK_NOISE });
  const handler = createHandler({
    authorize: (request) => request.headers.get("authorization") === "Bearer token" && "user",
    stores: memoryStores(),
    cors: [new URL(page.url()).origin],
    session: () => ({
      model: scriptedModel({
        "/root": [{ calls: [spawn("one"), wait] }, "Far: {{results.one}}"],
        "/root/one": ["away"],
      }),
    }),
  });
  const server = createServer(toNodeListener(handler));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => handler.close().then(() => server.close().closeAllConnections()));

  await button(page, "Settings").click();
  await page.getByLabel("Provider").selectOption("remote");
  await page.getByLabel("Server URL").fill(`http://127.0.0.1:${server.address().port}/sessions`);
  await page.getByLabel("Bearer token").fill("token");
  await page.getByLabel("Keep it in this browser").check();
  await button(page, "Apply").click();
  await button(page, "Remote session").waitFor();
  await send(page, "Delegate.");
  await finalAnswer(page).getByText("Far: away").waitFor();
  await page.reload();
  await finalAnswer(page).getByText("Far: away").waitFor();
});

test("two tabs on one run never both act, and neither loses what the other wrote", async (t) => {
  const server = await useModel(t, ({ last }) => `Echo ${last.text}`);
  const first = await visit(t);
  await connectTo(first, server.baseUrl);
  const say = async (page, text) => {
    await send(page, text);
    await finalAnswer(page).getByText(`Echo ${text}`).waitFor();
  };
  await say(first, "one");
  const second = await first.context().newPage();
  await second.goto(first.url());
  await button(second, "Runs").click();
  await button(second, /^one/).click();
  await finalAnswer(second).waitFor();
  await say(second, "two");

  await send(first, "three");
  assert.match(await first.getByRole("alert").innerText(), /another session/);
  assert.equal(server.requests.length, 2);
  await say(first, "three");
  assert.match(await first.getByRole("tabpanel").innerText(), /Echo one.*Echo two.*Echo three/s);
});

test("the in-page model's download shows its progress, and ends when the dialog is closed", async (t) => {
  const closed = gate();
  const server = createServer((request, response) => {
    response.writeHead(200, { "content-length": 10_000_000, "access-control-allow-origin": "*" });
    if (request.method === "HEAD") return response.end();
    const drip = setInterval(() => response.write(Buffer.alloc(1000)), 50);
    response.write(Buffer.concat([Buffer.from("GGUF"), Buffer.alloc(4_000_000)]));
    response.on("close", () => closed.open(clearInterval(drip)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const page = await visit(t);
  await button(page, "Settings").click();
  await page.getByLabel("Provider").selectOption("in-page");
  await page.getByLabel("GGUF URL").fill(`http://127.0.0.1:${server.address().port}/model.gguf`);
  await button(page, "Load the model").click();
  const bar = page.getByRole("progressbar", { name: "Downloading: 4 MB of 10 MB" });
  assert.equal((await bar.evaluate(({ position }) => position)).toFixed(1), "0.4");
  await page.keyboard.press("Escape");
  await closed;
  await button(page, "Scripted model").waitFor();
});
