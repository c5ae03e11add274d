// One task typed into the real viewer, on the real local model. It is a smoke test, not a measure of quality.
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { test } from "node:test";
import { strToU8, zipSync } from "fflate";
import { agents, button, finalAnswer, openFiles, send, useSite } from "../viewer/harness.mjs";

const visit = useSite();

test("the model delegates from the viewer, and its answer holds a number that it could not guess", async (t) => {
  const page = await visit(t);
  await button(page, "Settings").click();
  await page.getByLabel("Provider").selectOption("llamacpp");
  await page.getByLabel("Base URL").fill(process.env.LLAMA_URL);
  await page.getByLabel("Model name").fill("granite");
  await page.getByLabel("Small model").check();
  await button(page, "Apply").click();

  const code = `${randomInt(10_000, 100_000)}`;
  await openFiles(page, { "project.zip": zipSync({ "code.txt": strToU8(`The code is ${code}.\n`) }) });
  await button(page, "code.txt").waitFor();
  await send(page, "Spawn a sub-agent to read the file code.txt. What is the code?");
  await finalAnswer(page).or(page.getByRole("alert")).waitFor({ timeout: 600_000 });
  t.diagnostic(await page.getByRole("tabpanel").innerText());
  assert.match(await finalAnswer(page).innerText(), new RegExp(code));
  assert.ok((await agents(page, /Done/).count()) >= 2);
});
