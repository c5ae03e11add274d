// The built site in Chromium, under a sub-path, driven by the names that a screen reader hears.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, before } from "node:test";
import { createSession } from "ripieno";
import { scriptedModel } from "ripieno/testing";
import { launchBrowser, openPage, serveStatic, siteDir } from "../support/browser.mjs";
import { startModelServer } from "../support/model-server.mjs";

/** Chromium logs every failed request, whatever the page does about it. */
export const NETWORK_NOISE = /Failed to load resource|blocked by CORS policy/;

/**
 * Serves the site for this file's tests. `visit(t, path)` opens it in a fresh profile, and fails the
 * test on any console error but the `allowed` ones. `pages` are served beside the site.
 */
export function useSite(pages = {}) {
  let browser;
  let server;
  before(async () => {
    browser = await launchBrowser();
    server = await serveStatic(siteDir, {
      base: "/some/folder/",
      handle(request, response) {
        const name = request.url.slice(1);
        if (!Object.hasOwn(pages, name)) return false;
        response.setHeader("content-type", name.endsWith(".html") ? "text/html" : "text/plain");
        return Boolean(response.end(pages[name]));
      },
    });
  });
  after(async () => {
    await browser.close();
    await server.close();
  });
  return async function visit(t, path = "", { allowed, ...context } = {}) {
    const options = { viewport: { width: 1280, height: 800 }, ...context };
    const { page, errors, close } = await openPage(browser, new URL(path, server.url).href, options);
    page.setDefaultTimeout(30_000);
    t.after(async () => {
      await close();
      assert.deepEqual(
        errors.filter((error) => !allowed?.test(error)),
        [],
      );
    });
    return page;
  };
}

export async function useModel(t, script) {
  const server = await startModelServer(script);
  t.after(() => server.close());
  return server;
}

export const button = (page, name) => page.getByRole("button", { name, exact: typeof name === "string" });
export const tab = (page, name) => page.getByRole("tab", { name, exact: true }).click();
export const promptBox = (page) => page.getByRole("textbox", { name: "Prompt", exact: true });
export const finalAnswer = (page) => page.getByRole("region", { name: "Final answer" });
export const agents = (page, name) => page.getByRole("treeitem", { name });
export const agent = (page, path) => page.locator(`[role=treeitem][data-path="${path}"]`);
export const position = (page) => page.getByRole("slider", { name: "Position" });

export async function agentLabels(page) {
  return agents(page).evaluateAll((nodes) => nodes.map((node) => node.ariaLabel));
}

export async function send(page, text) {
  if (text !== undefined) await promptBox(page).fill(text);
  await button(page, "Send").click();
}

export async function connectTo(page, baseUrl, { api = "chat", key, keep } = {}) {
  await button(page, "Settings").click();
  await page.getByLabel("Provider").selectOption("custom");
  await page.getByLabel("Base URL").fill(baseUrl);
  await page.getByLabel("Model name").fill("test-model");
  await page.getByLabel("Wire format").selectOption(api);
  if (key) await page.getByLabel("API key").fill(key);
  if (keep) await page.getByLabel("Keep it in this browser").check();
  await button(page.getByRole("dialog"), "Apply").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

/** Opens a lesson and plays it to its end, with the script's waits all but gone. */
export async function playLesson(visit, t, id, options) {
  const page = await visit(t, `?lesson=${id}&speed=40`, options);
  await send(page);
  await finalAnswer(page).waitFor();
  return page;
}

/** Gives the page files through its Open button: `{ name: text or bytes }`. */
export async function openFiles(page, files) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, "Open").click()]);
  const mimeType = "application/octet-stream";
  await chooser.setFiles(
    Object.entries(files).map(([name, data]) => ({ name, mimeType, buffer: Buffer.from(data) })),
  );
}

export async function downloaded(page, click) {
  const [download] = await Promise.all([page.waitForEvent("download"), click()]);
  return readFile(await download.path(), "utf8");
}

export async function saved(page, choice) {
  await button(page, "Save").click();
  return downloaded(page, () => button(page, new RegExp(choice)).click());
}

export const spawn = (task_name, message = `Do ${task_name}.`, more = {}) => ({
  name: "spawn_agent",
  arguments: { task_name, message, ...more },
});
export const wait = { name: "wait_agent", arguments: {} };

/** The text of a saved run of `script`. */
export async function journalOf(script, options = {}, prompt = "Go.") {
  const session = await createSession({ model: scriptedModel(script), ...options });
  await session.run(prompt);
  const text = `${[...session.journal()].join("\n")}\n`;
  await session.close();
  return text;
}

export function fanOutJournal(count) {
  const calls = [...Array.from({ length: count }, (_, index) => spawn(`job_${index}`)), wait];
  const limits = { maxSpawns: count, onFull: "queue" };
  return journalOf({ "/root": [{ calls }, "All done."], "/root/*": ["Result of {{name}}."] }, { limits });
}
