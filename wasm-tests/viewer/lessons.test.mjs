import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import {
  agents,
  button,
  downloaded,
  finalAnswer,
  playLesson,
  promptBox,
  send,
  tab,
  useSite,
} from "./harness.mjs";

const visit = useSite();
const folder = new URL("../../www/lessons/", import.meta.url);
const lessons = readdirSync(folder)
  .filter((name) => name.endsWith(".json"))
  .map((name) => JSON.parse(readFileSync(new URL(name, folder), "utf8")))
  .filter((file) => file.script);
const lesson = (id) => lessons.find((known) => known.id === id);
const caption = (page) => page.locator(".caption");
const gateOf = (page) => page.getByRole("region", { name: "Spawn gate" });

/** Steps back through the captions until `locator` is on the page. */
async function rewindTo(page, locator) {
  while ((await locator.count()) === 0) await button(page, "Previous caption").click();
}

test("the first screen is a scripted review, labelled as such, that needs no other host", async (t) => {
  const page = await visit(t, "?speed=40");
  const hosts = new Set();
  page.on("request", (request) => hosts.add(new URL(request.url()).host));
  await button(page, "Scripted model").waitFor();
  assert.equal(await promptBox(page).inputValue(), lesson("parallel-review").prompt);
  for (const { title } of lessons) await button(page, new RegExp(`^${title}`)).waitFor();
  await send(page);
  assert.match(await finalAnswer(page).innerText(), /eval\(.*test\.skip.*TODO/s);
  assert.equal(await agents(page, /explorer, Done/).count(), 3);
  assert.deepEqual([...hosts], [new URL(page.url()).host]);
});

const alsoCheck = {
  "agent-loop": async (page) => assert.equal(await agents(page).count(), 1),
  async limits(page) {
    await rewindTo(page, page.getByText(/Too deep/));
    await rewindTo(page, page.getByText(/No free slot/));
    assert.match(await gateOf(page).innerText(), /Slots 2 of 2/);
  },
  nicknames: async (page) => assert.match(await gateOf(page).innerText(), /2nd time round.* the 2nd/s),
  async "fork-turns"(page) {
    await tab(page, "What the model saw");
    const inherited = [];
    for (const node of (await agents(page).all()).slice(1)) {
      await node.click();
      inherited.push(await page.getByText("(inherited)").count());
    }
    assert.equal(Math.min(...inherited), 0);
    assert.equal(new Set(inherited).size, inherited.length);
  },
  async "context-rot"(page) {
    await tab(page, "Context");
    assert.match(await page.getByRole("region", { name: "Isolation" }).innerText(), /^9\d% /);
  },
  async "failure-lab"(page) {
    assert.equal(await agents(page, /Interrupted|Closed/).count(), 1);
    await rewindTo(page, agents(page, /Retrying/));
  },
};

for (const { id, captions } of lessons.filter(({ id }) => id !== "approvals")) {
  test(`the lesson ${id} plays to its last caption`, async (t) => {
    const page = await visit(t, `?lesson=${id}&speed=20`);
    await send(page);
    await caption(page).getByText(captions.at(-1).text.replaceAll("`", "")).waitFor();
    await finalAnswer(page).waitFor();
    assert.equal(await page.getByRole("alert").count(), 0);
    await alsoCheck[id]?.(page);
  });
}

test("an approved edit runs, and shows in the diff from that event on", async (t) => {
  const page = await visit(t, "?lesson=approvals&speed=40");
  await send(page);
  await agents(page, /Needs approval/).waitFor();
  assert.match(
    await page.getByRole("region", { name: "Approvals" }).innerText(),
    /edit_file.*ADMIN_PASSWORD/s,
  );
  await button(page, "Approve").click();
  assert.match(await finalAnswer(page).innerText(), /ADMIN_PASSWORD/);

  await tab(page, "Files");
  assert.match(
    await downloaded(page, () => button(page, "Download the diff").click()),
    /^\+.*ADMIN_PASSWORD/m,
  );
  await button(page, /src\/login\.js modified/).click();
  await page
    .getByRole("region", { name: "Diff" })
    .getByText(/^-.*admin123/)
    .waitFor();
  await rewindTo(page, agents(page, /Needs approval/));
  await page
    .getByRole("region", { name: "File", exact: true })
    .getByText(/admin123/)
    .waitFor();
  assert.equal(await button(page, "Approve").count(), 0, "the past cannot be answered");
});

test("a denied edit leaves the file as it was", async (t) => {
  const page = await visit(t, "?lesson=approvals&speed=40");
  await send(page);
  await button(page, "Deny").click();
  assert.match(await finalAnswer(page).innerText(), /admin123/);
});

test("a lesson can pause at each caption", async (t) => {
  const page = await visit(t, "?speed=16");
  await page.getByLabel("Pause at captions").check();
  await send(page);
  for (const { text } of lesson("parallel-review").captions.slice(0, 3)) {
    await caption(page).getByText(text).waitFor();
    await button(page, "Play").click();
  }
});

test("a student edits the script and runs it, and a mistake is named without losing the text", async (t) => {
  const page = await playLesson(visit, t, "parallel-review");
  await tab(page, "Script");
  const editor = page.getByLabel("The lesson");
  const edited = (await editor.inputValue()).replace("Here is what", "Behold what");
  await editor.fill(edited.replace('"captions"', '"captoins"'));
  await button(page, "Run this script").click();
  assert.match(await page.getByRole("alert").innerText(), /capt(oi|io)ns/);
  assert.match(await editor.inputValue(), /Behold/);
  await editor.fill(edited);
  await button(page, "Run this script").click();
  await finalAnswer(page).getByText("Behold what").waitFor();
});

test("a scripted agent that is asked for more says that its script has ended", async (t) => {
  const page = await playLesson(visit, t, "agent-loop");
  await send(page, "And now?");
  await finalAnswer(page).getByText("The script has no more lines").waitFor();
});
