import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { strToU8, zipSync } from "fflate";
import { tool } from "ripieno";
import { v2 } from "../codex/rollouts.mjs";
import { distDir } from "../support/browser.mjs";
import {
  agent,
  agentLabels,
  agents,
  button,
  connectTo,
  fanOutJournal,
  finalAnswer,
  journalOf,
  NETWORK_NOISE,
  openFiles,
  playLesson,
  saved,
  send,
  spawn,
  tab,
  useModel,
  useSite,
  wait,
} from "./harness.mjs";

const small = await fanOutJournal(3);
const pages = {
  "run.jsonl": small,
  "embed.html": `<!doctype html><style>* { color: red !important } body { font-size: 40px }</style>
    <script type="module" src="/some/folder/viewer.js"></script>
    <button class="primary">Host</button><ripieno-viewer src="run.jsonl"></ripieno-viewer>`,
};
const visit = useSite(pages);

async function openExport(t, html) {
  const folder = await mkdtemp(join(tmpdir(), "ripieno-export-"));
  t.after(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "run.html"), html);
  return visit(t, pathToFileURL(join(folder, "run.html")).href, { offline: true });
}

async function drop(page, files) {
  await agents(page).first().waitFor();
  await page.evaluate((entries) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of entries) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, Object.entries(files));
}

test("a saved run opens in another browser as it was, captions and all", async (t) => {
  const first = await playLesson(visit, t, "parallel-review");
  const second = await visit(t);
  await openFiles(second, { "review.jsonl": await saved(first, "Save as a file") });
  assert.equal(await finalAnswer(second).innerText(), await finalAnswer(first).innerText());
  assert.deepEqual(await agentLabels(second), await agentLabels(first));
  assert.equal(await second.locator(".caption").innerText(), await first.locator(".caption").innerText());
  await second.getByText("Scripted run").waitFor();
  await second.reload();
  await finalAnswer(second).waitFor();
});

test("a run opens with a BOM, CRLF and blank lines, and with a warning if its last line is torn", async (t) => {
  const page = await visit(t);
  await drop(page, { "windows.JSONL": `\uFEFF${small.replaceAll("\n", "\r\n\r\n")}` });
  await finalAnswer(page).waitFor();
  assert.equal(await page.getByText("cut off").count(), 0);
  await drop(page, { "torn.jsonl": small.slice(0, -10) });
  await page.getByText("The last line of torn.jsonl was cut off").waitFor();
  assert.equal(await agents(page).count(), 4);
});

test("the dropped files of a Codex session show its tree, with a warning for a missing child", async (t) => {
  const page = await visit(t);
  await drop(page, { "b.jsonl": v2.b, "root.jsonl": v2.root, "a.jsonl": v2.a });
  await finalAnswer(page).getByText("Both are in.").waitFor();
  await agents(page, "Ada, explorer, Done").waitFor();
  await agents(page, /^Bo,/).click();
  await page.getByRole("region", { name: "Bo’s transcript" }).getByText("B is stale.").waitFor();
  assert.equal(await page.locator(".banner").count(), 0);
  await drop(page, { "root.jsonl": v2.root, "a.jsonl": v2.a });
  await page.locator(".banner").getByText("/root/b").waitFor();
});

test("a file that is no run is refused by name, and the shown run stays", async (t) => {
  const page = await visit(t);
  await openFiles(page, { "good.jsonl": small });
  await finalAnswer(page).waitFor();
  for (const [name, text] of Object.entries({
    "empty.jsonl": "",
    "notes.jsonl": "Hello\nthere\n",
    "other.json": '{"a":1}\n',
  })) {
    await openFiles(page, { [name]: text });
    await page.getByRole("alert").getByText(name).waitFor();
  }
  assert.equal(await agents(page).count(), 4);
});

test("an exported page steps through the run from file://, offline", async (t) => {
  const first = await playLesson(visit, t, "parallel-review");
  const page = await openExport(t, await saved(first, "Export as HTML"));
  assert.equal(await finalAnswer(page).textContent(), await finalAnswer(first).textContent());
  await page.keyboard.press("Home");
  assert.equal(await agents(page).count(), 1);
  await button(page, "Next caption").click();
  await page.getByText("The root agent splits the job").waitFor();
  while ((await agents(page).count()) < 4) await page.keyboard.press("ArrowRight");
});

test("one script tag embeds a saved run, and styles cross in neither direction", async (t) => {
  const page = await visit(t, "/embed.html", { allowed: NETWORK_NOISE });
  await finalAnswer(page).getByText("All done.").waitFor();
  const styleOf = (locator) =>
    locator.evaluate((node) => ({
      ...(({ color, fontSize, borderRadius }) => ({ color, fontSize, borderRadius }))(getComputedStyle(node)),
    }));
  assert.deepEqual(await styleOf(agent(page, "/root")), {
    color: "rgb(31, 29, 26)",
    fontSize: "14px",
    borderRadius: "12px",
  });
  assert.equal((await styleOf(button(page, "Host"))).borderRadius, "0px");

  const viewer = page.locator("ripieno-viewer");
  await viewer.evaluate((element) => Object.assign(element, { cursor: 1 }));
  assert.equal(await agents(page).count(), 1);
  await viewer.evaluate((element) => element.setAttribute("src", "missing.jsonl"));
  await page.getByRole("alert").getByText("missing.jsonl answered HTTP 404").waitFor();
});

test("the element follows the page's own live session, and answers its approvals", async (t) => {
  const page = await visit(t, "/embed.html");
  await page.route("**/dist/**", async (route) => {
    const path = join(distDir, new URL(route.request().url()).pathname.slice("/dist/".length));
    await route.fulfill({ path });
  });
  await page.evaluate(async () => {
    const { createSession } = await import("/dist/web/index.js");
    const { scriptedModel } = await import("/dist/web/testing.js");
    const tools = { launch: { description: "Launches.", needsApproval: true, execute: () => "lift-off" } };
    const model = scriptedModel([{ calls: [{ name: "launch" }] }, "We have {{output}}."]);
    document.querySelector("ripieno-viewer").session = await createSession({ model, tools });
  });
  await send(page, "Launch.");
  await button(page, "Approve").click();
  await finalAnswer(page).getByText("We have lift-off.").waitFor();
  await page.locator("ripieno-viewer").evaluate((element) => element.toggleAttribute("readonly"));
  assert.equal(await button(page, "Send").count(), 0);
});

test("the element's module can be imported where there is no DOM", async () => {
  assert.equal(typeof (await import("ripieno/viewer")).RipienoViewer, "function");
});

test("agents work on the files of a zip, less what .gitignore names", async (t) => {
  const server = await useModel(t, ({ turn, last }) =>
    turn === 0 ? { calls: [{ name: "read_file", arguments: { path: "note.txt" } }] } : last.text,
  );
  const page = await visit(t);
  await connectTo(page, server.baseUrl);
  const files = { "app/note.txt": "seventeen", "app/.gitignore": "*.log\n", "app/debug.log": "noise" };
  await openFiles(page, {
    "app.zip": zipSync(
      Object.fromEntries(Object.entries(files).map(([path, text]) => [path, strToU8(text)])),
    ),
  });
  await button(page, "note.txt").waitFor();
  assert.equal(await button(page, "debug.log").count(), 0);
  await send(page, "Read the note.");
  await finalAnswer(page).getByText("seventeen").waitFor();
});

test("a folder's own files change only when the user saves", async (t) => {
  const edit = { name: "edit_file", arguments: { path: "note.txt", old_text: "old", new_text: "new" } };
  const read = { name: "read_file", arguments: { path: "note.txt" } };
  const server = await useModel(t, ({ turn }) => [{ calls: [read] }, { calls: [edit] }, "Edited."][turn]);
  const page = await visit(t);
  // A test cannot work the system's picker, so it hands over a real folder of the browser's own.
  await page.evaluate(async () => {
    const folder = await (await navigator.storage.getDirectory()).getDirectoryHandle("app", { create: true });
    globalThis.note = await folder.getFileHandle("note.txt", { create: true });
    await new Blob(["old\r\n"]).stream().pipeTo(await note.createWritable());
    globalThis.showDirectoryPicker = async () => folder;
  });
  const onDisk = () => page.evaluate(async () => (await note.getFile()).text());
  await tab(page, "Files");
  await button(page, "Open a folder").click();
  await button(page, "note.txt").waitFor();
  await send(page, "Edit the note.");
  await page.getByRole("alert").getByText("Pick a real model").waitFor();
  await connectTo(page, server.baseUrl);
  await send(page);
  await finalAnswer(page).waitFor();
  await tab(page, "Files");
  assert.equal(await onDisk(), "old\r\n");
  await button(page, "Save to app").click();
  await page.getByText("Saved 1 file").waitFor();
  assert.equal(await onDisk(), "new\r\n");
});

test("model text, tool output, nicknames and file names stay text, in the page and in an export", async (t) => {
  const tag = "<img src=/leak onerror=globalThis.ran=1>";
  const hostile = [
    `${tag} </script><script>globalThis.ran=1</script> <!-- <script>`,
    "![picture](/leak.png) ![far](http://127.0.0.1/leak.png) <iframe src=/leak></iframe>",
    "[a](javascript:globalThis.ran=1) [b](JaVaScRiPt:ran=1) [c](data:text/html,x) <javascript:ran=1> [d][e] [safe](https://example.com/)",
    "[e]: javascript:ran=1",
  ].join("\n\n");
  const script = {
    "/root": [{ calls: [spawn("one", hostile, { agent_type: "odd" }), wait] }, hostile],
    "/root/one": [{ reasoning: hostile, calls: [{ name: "echo", arguments: { text: hostile } }] }, hostile],
  };
  const tools = {
    echo: tool({ description: hostile, parameters: { type: "object" }, execute: () => hostile }),
  };
  const plain = await journalOf(script, { tools, roles: { odd: { nicknames: ["Placeholder"] } } }, hostile);

  async function inspect(page) {
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));
    await agent(page, "/root/one").getByText(tag, { exact: true }).waitFor();
    assert.ok((await finalAnswer(page).innerText()).includes(tag));
    for (const name of ["Context", "What the model saw", "Transcripts"]) {
      await tab(page, name);
      await page.locator("details").evaluateAll((folds) => folds.map((fold) => fold.toggleAttribute("open")));
      await page.evaluate(
        () => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))),
      );
      assert.equal(await page.locator(".viewer :is(img, iframe, script)").count(), 0);
    }
    const links = await page.locator(".viewer a").evaluateAll((all) => all.map((link) => link.href));
    assert.deepEqual(new Set(links), new Set(["http://127.0.0.1/leak.png", "https://example.com/"]));
    assert.equal(await page.evaluate(() => globalThis.ran), undefined);
    assert.deepEqual(
      requests.filter((url) => url.includes("leak")),
      [],
    );
  }
  const page = await visit(t);
  await openFiles(page, { "<img src=x onerror=ran=1>.jsonl": plain.replaceAll("Placeholder", tag) });
  await inspect(page);
  await inspect(await openExport(t, await saved(page, "Export as HTML")));
});

test("Markdown that would stall or overflow the lexer is shown as it was written", async (t) => {
  const page = await visit(t);
  const texts = {
    table: `${"|a".repeat(2000)}|\n${"|-".repeat(2000)}|\n${"a\n".repeat(5000)}end`,
    emphasis: `${"*a ".repeat(3000)}b${" a*".repeat(3000)}`,
    quotes: `${">".repeat(15_000)} deep`,
  };
  for (const [name, text] of Object.entries(texts)) {
    await openFiles(page, { [`${name}.jsonl`]: await journalOf([{ text: [text] }]) });
    await page.getByRole("heading", { name, level: 1 }).waitFor();
    assert.equal(await finalAnswer(page).locator(".plain").textContent(), text);
  }
});
