// A real model delegates from a page in Chromium, on the built-in prompts. Each child must call a tool that
// returns a random number, and the root's answer must hold them all. The model is tiny and fails more tasks
// than it passes, so the floor only catches a prompt or a wire format that stops working altogether.
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { after, before, test } from "node:test";
import { distDir, launchBrowser, openPage, serveStatic } from "../support/browser.mjs";
import { heldOut, tuned } from "./delegation-tasks.mjs";

/** The root gets no tool of its own, so it can learn a number only from a child. */
const mustDelegate = { rootTools: [] };

let server;
let browser;
let page;

before(async () => {
  server = await serveStatic(distDir, {
    handle: (request, response) =>
      request.url === "/" && response.writeHead(200, { "content-type": "text/html" }).end("<!doctype html>"),
  });
  browser = await launchBrowser();
  ({ page } = await openPage(browser, server.url));
});
after(() => browser.close().then(server.close));

/** Runs in the page. `numbers` maps each thing to what the tool returns for it. */
async function runInPage({ model, options, task, numbers }) {
  const { createSession, tool } = await import("/web/index.js");
  const { name, description, parameter } = task.tool;
  const lookups = [];
  const lookUp = tool({
    description,
    parameters: { type: "object", properties: { [parameter]: { type: "string" } }, required: [parameter] },
    execute(args, { agent }) {
      const things = task.things.filter((thing) => `${args[parameter]}`.toLowerCase().includes(thing));
      if (things.length !== 1) throw new Error(`Name one known ${parameter}.`);
      lookups.push({ agent, thing: things[0] });
      return numbers[things[0]];
    },
  });
  const session = await createSession({
    // The two caps only bound the time that a run which goes astray can take.
    model: { ...model, maxOutputTokens: 160 },
    limits: { maxRequests: 4 + 4 * task.things.length },
    seed: 1,
    tools: { [name]: lookUp },
    ...options,
  });
  const { text = "", error } = await session.run(task.prompt).catch(({ code, message }) => ({
    error: { code, message },
  }));
  const steps = session
    .agents()
    .flatMap(({ path }) =>
      session
        .transcript(path)
        .map((item) => `${path} ${item.name ?? item.type}: ${JSON.stringify(item.text)}`),
    );
  await session.close();
  return { text, error, lookups, steps };
}

/** Why a run does not pass, or undefined. */
function faultOf({ text, error, lookups }, numbers) {
  if (error) return error.code;
  const things = Object.keys(numbers);
  const byChildren = lookups.filter(({ agent }) => agent !== "/root");
  const unread = things.filter((thing) => !byChildren.some((lookup) => lookup.thing === thing));
  if (unread.length > 0) return `no child looked up: ${unread.join(", ")}`;
  if (new Set(byChildren.map(({ agent }) => agent)).size < things.length) return "one child did it all";
  const said = text.replaceAll(",", "").match(/\d+/g) ?? [];
  const missing = things.filter((thing) => !said.includes(`${numbers[thing]}`));
  return missing.length > 0 ? `the answer lacks the number for: ${missing.join(", ")}` : undefined;
}

/** `floor` is the fewest passes allowed. */
function check(title, { api, tasks, options = mustDelegate, floor = 1 }) {
  test(`${api}: ${title}`, async (t) => {
    const model = { api, name: "granite", baseUrl: process.env.LLAMA_URL };
    const groups = ["one child", "two children"].map((name) => ({ name, runs: 0, passes: 0 }));
    for (const task of tasks) {
      const numbers = Object.fromEntries(task.things.map((thing) => [thing, randomInt(10_000, 100_000)]));
      const run = await page.evaluate(runInPage, { model, options, task, numbers });
      const fault = faultOf(run, numbers);
      const story = [task.prompt, run.text].map((part) => JSON.stringify(part)).join(" -> ");
      console.log(`${fault ? `FAIL (${fault})` : "pass"} ${api} ${story}`);
      if (fault) console.log(run.steps.map((step) => `    ${step}`).join("\n"));
      // A model may go round in circles. Any other error is ours or the server's, and no floor excuses it.
      if (run.error) assert.equal(run.error.code, "budget_exhausted", run.error.message);
      const group = groups[task.things.length - 1];
      group.runs++;
      if (!fault) group.passes++;
    }
    for (const { name, runs, passes } of groups) t.diagnostic(`${name}: ${passes} of ${runs}`);
    const passes = groups.reduce((sum, group) => sum + group.passes, 0);
    assert.ok(passes >= floor, `${passes} of ${tasks.length} tasks passed, and the floor is ${floor}.`);
  });
}

check("tasks that the prompts were tuned on", { api: "chat", tasks: tuned });
check("held-out tasks", { api: "chat", tasks: heldOut });
for (const api of ["responses", "messages"])
  check("four of the tuned tasks", { api, tasks: tuned.slice(0, 4) });
// This model passes none of these, so they are only counted, and fail only on an error.
check("held-out tasks on default options, where the root has the tool too", {
  api: "chat",
  tasks: heldOut,
  options: {},
  floor: 0,
});
