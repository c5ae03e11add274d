// examples/react on its own dev server, where StrictMode is in force, with its scripted model.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdir, mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { launchBrowser, openPage, quietEnv, repoRoot } from "../support/browser.mjs";
import { startModelServer } from "../support/model-server.mjs";

const ADVICE = "Keep the notes in IndexedDB, and large attachments in OPFS.";
let browser;
let scripted;

/** A copy of the example and the package, linked as `npm install` would link them. */
async function install() {
  const root = await mkdtemp(join(tmpdir(), "ripieno-react-"));
  const filter = (path) => !path.endsWith("node_modules");
  for (const part of ["package.json", "dist", "examples/react"]) {
    await cp(join(repoRoot, part), join(root, part), { recursive: true, filter });
  }
  const folder = join(root, "examples/react");
  await mkdir(join(folder, "node_modules"));
  await symlink(root, join(folder, "node_modules/ripieno"));
  for (const name of ["react", "react-dom", "vite", "zod"]) {
    await symlink(join(repoRoot, "wasm-tests/node_modules", name), join(folder, "node_modules", name));
  }
  return { root, folder };
}

async function startExample(settings) {
  const { root, folder } = await install();
  const { MODEL, API, API_KEY, BASE_URL, ...env } = quietEnv;
  const args = ["node_modules/vite/bin/vite.js", "--host", "127.0.0.1", "--port", "0"];
  const vite = spawn(process.execPath, args, {
    cwd: folder,
    env: { ...env, ...settings },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(vite, "exit").then(() => rm(root, { recursive: true }));
  for await (const line of createInterface(vite.stdout)) {
    const [url] = line.match(/http:\/\/127\.0\.0\.1:\d+\//) ?? [];
    if (url) return { url, close: () => vite.kill() && exited };
  }
  throw new Error("The example's server did not start.");
}

before(async () => {
  [browser, scripted] = await Promise.all([launchBrowser(), startExample()]);
});
after(() => Promise.all([browser?.close(), scripted?.close()]));

async function research(t, url, prepare) {
  const { page, errors, close } = await openPage(browser);
  t.after(close);
  page.setDefaultTimeout(60_000);
  const requests = [];
  page.on("request", (request) => request.url().includes("/api/model") && requests.push(request));
  await prepare?.(page);
  await page.goto(url);
  const click = (name) => page.getByRole("button", { name, exact: true }).click();
  await click("Research");
  return { page, errors, requests, click, region: (name) => page.getByRole("region", { name }) };
}

/** Holds back the researchers' second requests, and calls `onHeld` once it has all three. */
async function holdResearchers(page, onHeld) {
  let held = 0;
  await page.route("**/api/model/**", (route) => {
    const { messages, tools } = route.request().postDataJSON();
    const isResearcher = tools.some((tool) => tool.function.name === "search_notes");
    if (!isResearcher || messages.at(-1).role !== "tool" || held === 3) return route.continue();
    if (++held === 3) onHeld();
  });
}

async function researchUntilHeld(t) {
  let onHeld;
  const held = new Promise((resolve) => {
    onHeld = resolve;
  });
  const opened = await research(t, scripted.url, (page) => holdResearchers(page, onHeld));
  await held;
  return opened;
}

test("a run survives reloads in mid-request, at its approval and after its end, and repeats nothing", async (t) => {
  const { page, errors, requests, click, region } = await researchUntilHeld(t);
  await page.getByText("Scripted model").waitFor();
  await page.reload();
  await region("Approval").waitFor();
  await page.reload();
  await region("Approval").waitFor();
  assert.equal(await page.getByText("Pinned:").count(), 0);
  await click("Allow");
  await region("Report").waitFor();
  await page.reload();

  assert.equal(await region("Report").getByRole("heading").textContent(), ADVICE);
  assert.match(await region("Report").textContent(), /only strings.*indexes and transactions.*private files/);
  assert.equal(await page.getByText("Pinned:").textContent(), `Pinned: ${ADVICE}`);
  assert.deepEqual(await page.locator(".status").allTextContents(), Array(4).fill("completed"));
  assert.match(
    await page.getByRole("article", { name: "/root/opfs" }).textContent(),
    /search_notes.*private files/,
  );
  // Three from the lead, two from each researcher, and the three that the reload cut off.
  assert.equal(requests.length, 12);
  assert.deepEqual(errors, []);

  await Promise.all([page.waitForEvent("load"), click("Start over")]);
  await page.getByRole("button", { name: "Research" }).waitFor();
  assert.equal(await page.getByRole("article").count(), 0);
});

test("stop ends every agent for good, and the next question can be denied its pin", async (t) => {
  const { page, errors, click, region } = await researchUntilHeld(t);
  await click("Stop");
  await page.getByRole("alert").getByText("Stopped.").waitFor();
  await page.reload();
  await page.getByRole("alert").getByText("Stopped.").waitFor();
  assert.deepEqual(await page.locator(".status").allTextContents(), Array(4).fill("interrupted"));

  await click("Research");
  await click("Deny");
  assert.match(await region("Report").textContent(), /only strings.*indexes and transactions.*private files/);
  assert.equal(await page.getByText("Pinned:").count(), 0);
  assert.deepEqual(errors, []);
});

test("the environment chooses a provider, whose key stays on the server", async (t) => {
  const provider = await startModelServer(() =>
    JSON.stringify({ advice: "From the provider.", findings: [] }),
  );
  t.after(provider.close);
  const example = await startExample({
    MODEL: "chosen",
    API: "messages",
    API_KEY: "server-key",
    BASE_URL: provider.baseUrl,
  });
  t.after(example.close);
  const { page, requests, region } = await research(t, example.url);

  assert.equal(await region("Report").textContent(), "From the provider.");
  assert.equal(await page.getByText("Scripted model").count(), 0);
  assert.equal(provider.requests[0].headers["x-api-key"], "server-key");
  assert.equal(requests[0].headers()["x-api-key"], undefined);
  const stranger = await fetch(requests[0].url(), { method: "POST", body: requests[0].postData() });
  assert.equal(stranger.status, 401);
});
