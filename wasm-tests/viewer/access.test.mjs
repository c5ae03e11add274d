import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import {
  agents,
  button,
  fanOutJournal,
  finalAnswer,
  openFiles,
  playLesson,
  send,
  tab,
  useSite,
} from "./harness.mjs";

const visit = useSite();

async function audit(page, where) {
  await page.evaluate(`globalThis.axe || (() => { ${axe.source} })(); 0`);
  const { violations } = await page.evaluate(() => axe.run({ resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(
    serious.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.target} ${node.any[0]?.message ?? ""}`),
    ),
    [],
    where,
  );
}

const still = { reducedMotion: "reduce" };

for (const [colorScheme, width] of [
  ["light", 1280],
  ["dark", 390],
]) {
  test(`axe finds nothing serious in any view (${colorScheme}, ${width} px)`, async (t) => {
    const page = await visit(t, "?lesson=approvals&speed=40", {
      ...still,
      colorScheme,
      viewport: { width, height: 800 },
    });
    await agents(page).waitFor();
    await audit(page, "the first screen");
    await send(page);
    await button(page, "Approve").waitFor();
    await audit(page, "an approval");
    await button(page, "Approve").click();
    await finalAnswer(page).waitFor();
    for (const name of ["Transcripts", "What the model saw", "Context", "Files", "Setup", "Script"]) {
      await tab(page, name);
      await audit(page, name);
    }
    for (const name of ["Branch", "Runs", "Settings"]) {
      await button(page, name).click();
      await audit(page, name);
      await page.keyboard.press("Escape");
    }
    await openFiles(page, { "thirty.jsonl": await fanOutJournal(30) });
    await agents(page).nth(30).waitFor();
    await audit(page, "thirty agents");
    assert.equal(await page.evaluate(() => document.body.scrollWidth), width, "nothing sticks out sideways");
  });
}

test("a lesson is run, approved and inspected with the keyboard alone", async (t) => {
  const page = await visit(t, "?speed=40");
  const tabTo = async (locator) => {
    await locator.waitFor();
    for (let presses = 0; !(await locator.evaluate((node) => node === document.activeElement)); presses++) {
      assert.ok(presses < 80, `Tab never reaches ${locator}`);
      await page.keyboard.press("Tab");
    }
  };
  const use = async (locator, ...keys) => {
    await tabTo(locator);
    for (const key of keys) await page.keyboard.press(key);
  };
  await use(button(page, /^Approving a change/), "Enter");
  await page.getByRole("heading", { name: "Approving a change" }).waitFor();
  await use(button(page, "Send"), "Enter");
  await use(button(page, "Approve"), "Space");
  await finalAnswer(page).waitFor();
  await use(agents(page, /^Root/), "ArrowDown");
  await page.getByRole("treeitem", { name: /worker/, selected: true }).waitFor();
  await use(page.getByRole("tab", { name: "Transcripts" }), "ArrowRight");
  await use(page.locator("summary", { hasText: "Output of edit_file" }), "Enter");
  await page.locator("details[open] pre").waitFor();
  await use(button(page, "Settings"), "Enter");
  await page.getByLabel("Provider").waitFor();
  await page.keyboard.press("Escape");
  await page.locator("header button:focus", { hasText: "Settings" }).waitFor();
});

for (const reducedMotion of ["no-preference", "reduce"]) {
  test(`tasks and summaries travel along the edges, unless motion is reduced (${reducedMotion})`, async (t) => {
    const page = await playLesson(visit, t, "parallel-review", { reducedMotion });
    await page.evaluate(() => {
      globalThis.moved = new Set();
      for (const type of ["animationstart", "transitionstart"]) {
        addEventListener(type, ({ target }) =>
          moved.add(target.matches(".letter") ? target.textContent : "other"),
        );
      }
    });
    await page.getByLabel("Speed").selectOption("1");
    await button(page, "Play").click();
    await finalAnswer(page).waitFor({ state: "detached" });
    await finalAnswer(page).waitFor();
    const moved = await page.evaluate(() => [...globalThis.moved].sort());
    assert.deepEqual(moved, reducedMotion === "reduce" ? [] : ["other", "summary", "task"]);
  });
}
