// The workspace on a real source tree, in Chromium and in Node.
// Usage: npm run build && node bench/features/workspace.mjs <folder> [--files=5000] [--copies=1] [--host=chromium|node]
import { readdirSync, readFileSync, statSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { distDir, launchBrowser, openPage, serveStatic } from "../../wasm-tests/support/browser.mjs";

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: {
    files: { type: "string", default: "5000" },
    copies: { type: "string", default: "1" },
    host: { type: "string", default: "chromium" },
  },
});

/** Runs in either host. A stall is the longest that a 1 ms timer had to wait. */
async function measure({ dist, copies, zip = fetch("/tree.zip").then((response) => response.blob()) }) {
  const entries = await Promise.all(
    ["index", "testing", "workspace"].map((name) => import(`${dist}/${name}.js`)),
  );
  const api = Object.assign({}, ...entries);
  const rows = [];
  async function time(name, run, repeats = 1) {
    const samples = [];
    let [stall, result] = [0];
    const cpuBefore = globalThis.process?.cpuUsage();
    while (samples.length < repeats) {
      let last = performance.now();
      const start = last;
      const tick = () => {
        stall = Math.max(stall, performance.now() - last);
        last = performance.now();
      };
      const timer = setInterval(tick, 1);
      result = await run(samples.length);
      tick();
      samples.push(last - start);
      clearInterval(timer);
      await new Promise((resolve) => setTimeout(resolve));
    }
    const median = samples.sort((a, b) => a - b)[repeats >> 1];
    const cpu = cpuBefore && process.cpuUsage(cpuBefore);
    const cpuNote = cpu ? `, mean CPU ${((cpu.user + cpu.system) / 1000 / repeats).toFixed(1)} ms` : "";
    rows.push(
      `${name.padEnd(44)}${median.toFixed(1).padStart(9)} ms, stall ${stall.toFixed(0)} ms${cpuNote}`,
    );
    return result;
  }

  const bytes = await zip;
  const opened = Object.entries((await time("readZip (one copy)", () => api.readZip(bytes))).files);
  const files = Array.from({ length: copies }, (_, copy) =>
    opened.map(([path, text]) => [`${copy}/${path}`, text]),
  ).flat();
  const limits = copies > 1 ? { maxBytes: 1e9, maxFiles: 1e6 } : {};
  const ws = await time("workspace()", () => api.workspace(files, limits));
  const model = api.scriptedModel([]);
  const session = await time("createSession, recording the files", () =>
    api.createSession({ model, tools: ws.tools }),
  );
  const context = { agent: "/root", readOnly: false, signal: new AbortController().signal };
  const call = (tool, args) => ws.tools[tool].execute(args, context);

  await time("first search, loading its module", () => call("search", { pattern: "no such text" }));
  for (const query of [
    { pattern: "no such text" },
    { pattern: "fn \\w+_nowhere\\(" },
    { pattern: "NOWHERE|ABSENTEE" },
    { pattern: "no such text", ignore_case: true },
    { pattern: "\\b[A-Z]{9}\\d{9}\\b" },
    { pattern: "TODO|FIXME" },
  ]) {
    await time(
      `search ${query.pattern}${query.ignore_case ? ", any case" : ""}`,
      () => call("search", query),
      7,
    );
  }
  await time("list_files with a glob", () => call("list_files", { glob: "*.{md,toml}" }), 7);
  const targets = files.filter((_, index) => index % Math.floor(files.length / 500) === 0);
  await time("read_file", (n) => call("read_file", { path: targets[n][0] }), 101);
  const edit = (n) => ({
    input: `*** Begin Patch\n*** Update File: ${targets[n][0]}\n+// ${n}\n*** End Patch`,
  });
  await time("apply_patch, recorded", (n) => call("apply_patch", edit(n)), 500);
  await time("diff() of 500 files", () => ws.diff(), 7);
  await time("first shell command, loading just-bash", () => call("shell", { command: "ls" }));
  await time("shell: ls", () => call("shell", { command: "ls" }), 7);
  await time("shell: find | wc", () => call("shell", { command: "find . -name '*.md' | wc -l" }));
  await time("shell: grep -r (one copy)", () => call("shell", { command: "grep -r 'no such text' 0" }));

  const lines = [...session.journal()];
  await session.close();
  const journal = await time("replay() (the core's part)", () => api.replay(lines));
  const events = await time("replay.events() (the core's part)", () => journal.events());
  const history = await time("workspaceHistory()", () => api.workspaceHistory(events, limits));
  const at = (n) => history.at(journal.lastSeq - ((n * 137) % 500));
  await time("cursor move and read()", (n) => at(n).read(targets[n][0]), 101);
  await time("cursor move and changes()", (n) => at(n).changes(), 21);
  const megabytes = (texts) => (texts.reduce((sum, text) => sum + text.length, 0) / 1e6).toFixed(1);
  const text = megabytes(files.map(([, content]) => content));
  return [`${files.length} files, ${text} M characters; journal ${megabytes(lines)} MB`, ...rows].join("\n");
}

const { readFolder, toZip, workspace } = await import("../../dist/node/workspace.js");
const [folder] = positionals;
const paths = readdirSync(folder, { recursive: true }).sort();
const found = paths.filter((path) => statSync(join(folder, path), { throwIfNoEntry: false })?.isFile());
const onDisk = found.slice(0, values.files * 1.2).map((path) => [path, readFileSync(join(folder, path))]);
const tree = Object.entries((await readFolder(onDisk, { maxBytes: 1e9 })).files).slice(
  0,
  Number(values.files),
);
const zip = await toZip(await workspace(tree));
const copies = Number(values.copies);

console.log(`${values.host}, ${cpus().length} x ${cpus()[0].model}`);
if (values.host === "node") {
  console.log(await measure({ dist: "../../dist/node", copies, zip }));
} else {
  const pages = { "/": ["text/html", "<!doctype html>"], "/tree.zip": ["application/zip", zip] };
  const handle = ({ url }, response) =>
    pages[url] && response.writeHead(200, { "content-type": pages[url][0] }).end(pages[url][1]);
  const [browser, server] = await Promise.all([launchBrowser(), serveStatic(distDir, { handle })]);
  try {
    const { page } = await openPage(browser, server.url);
    console.log(await page.evaluate(measure, { dist: "/web", copies }));
  } finally {
    await Promise.all([browser.close(), server.close()]);
  }
}
