// Real hosts for tests: Chromium, a static server on loopback, and the other runtimes' binaries.
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { chromium } from "playwright-core";
import sirv from "sirv";
import { findChromium } from "../../scripts/lib/chromium.mjs";
import { root } from "../../scripts/lib/files.mjs";

export const repoRoot = root;
export const distDir = join(root, "dist");
export const siteDir = join(root, "site");

const binary = (name) => join(root, "wasm-tests/node_modules/.bin", name);
export const node24Path = binary("node");
export const denoPath = binary("deno");
export const bunPath = binary("bun");

/** The environment for those binaries, with their update checks and crash reports off. */
export const quietEnv = { ...process.env, DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1", NO_COLOR: "1" };

/** Starts headless Chromium and returns Playwright's `Browser`. The caller closes it. */
export function launchBrowser({ args = [], ...options } = {}) {
  const executablePath = findChromium(chromium);
  if (!executablePath) throw new Error("Chromium is missing: install it, or set CHROMIUM to its path.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", ...args], ...options });
}

/**
 * Serves a folder on loopback, under the path `base`. `handle(request, response)` sees each request
 * first, and returns true if it answers it. `url` ends with a slash.
 */
export async function serveStatic(folder, { base = "/", handle } = {}) {
  const files = sirv(folder, { dev: true });
  const server = createServer(async (request, response) => {
    if (await handle?.(request, response)) return;
    if (request.url === "/favicon.ico") return response.writeHead(204).end();
    if (!request.url.startsWith(base)) return response.writeHead(404).end();
    request.url = request.url.slice(base.length - 1);
    files(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}${base}`,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, "close");
    },
  };
}

/**
 * Opens `url` in a browser context of its own; `options` are the context's. `errors` collects the
 * page's console errors and uncaught exceptions.
 */
export async function openPage(browser, url, options = {}) {
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const errors = [];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(String(error)));
  if (url) await page.goto(url);
  return { page, errors, close: () => context.close() };
}
