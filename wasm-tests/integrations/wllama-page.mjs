// A page on loopback that has the built package, wllama and its wasm, and may reach nothing else.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { distDir, launchBrowser, openPage, repoRoot, serveStatic } from "../support/browser.mjs";

const HTML = `<!doctype html>
<script type="importmap">{ "imports": { "@wllama/wllama": "/wllama.js" } }</script>
<input type="file">`;
const FILES = {
  "/wllama.js": ["index.js", "text/javascript"],
  "/wllama.wasm": ["wasm/wllama.wasm", "application/wasm"],
};

/** `handle` is as for `serveStatic`. `outside` collects the addresses on other hosts that the page asked for. */
export async function openWllamaPage(handle = () => false) {
  const server = await serveStatic(distDir, {
    async handle(request, response) {
      if (request.url === "/") return response.writeHead(200, { "content-type": "text/html" }).end(HTML);
      if (!FILES[request.url]) return handle(request, response);
      const [file, type] = FILES[request.url];
      const bytes = await readFile(join(repoRoot, "node_modules/@wllama/wllama/esm", file));
      return response.writeHead(200, { "content-type": type }).end(bytes);
    },
  });
  const browser = await launchBrowser();
  const { page, errors } = await openPage(browser);
  const outside = [];
  await page.context().route(
    (url) => url.protocol.startsWith("http") && !url.href.startsWith(server.url),
    (route) => {
      outside.push(route.request().url());
      return route.abort();
    },
  );
  await page.goto(server.url);
  return { page, errors, outside, close: () => browser.close().then(server.close) };
}
