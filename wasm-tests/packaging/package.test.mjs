// What the tarball holds, and what importing it costs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { after, before, test } from "node:test";
import { build } from "esbuild";
import { filesUnder } from "../../scripts/lib/files.mjs";
import { repoRoot } from "../support/browser.mjs";
import { entries, manifest, tarballProject, testTool } from "./project.mjs";

// One needs a page and the other needs workerd.
const nodeEntries = entries.filter((entry) => !["ripieno/viewer", "ripieno/cloudflare"].includes(entry));

let project;
before(async () => {
  project = await tarballProject();
});
after(() => project.remove());

const node = (...args) => project.run(process.execPath, args);

test("publint finds nothing", async () => {
  await project.run(testTool(".bin/publint"), ["run", project.tarball, "--strict"]);
});

test("types resolve for every entry point in ES module projects", async () => {
  await project.run(testTool(".bin/attw"), [
    project.tarball,
    "--profile",
    "esm-only",
    "--no-definitely-typed",
  ]);
});

test("installing it installs nothing else", () => {
  assert.deepEqual(Object.keys(JSON.parse(project.read("package-lock.json")).packages), [
    "",
    "node_modules/ripieno",
  ]);
});

test("no file holds a path of the machine that built it", () => {
  const paths = [`${repoRoot}/`, join(homedir(), ".cargo"), join(homedir(), ".rustup"), "registry/src/"];
  for (const file of filesUnder(project.path("node_modules/ripieno"))) {
    const bytes = readFileSync(file);
    for (const path of paths) assert.ok(!bytes.includes(path), `${file} holds ${path}`);
  }
});

test("importing starts no timer, draws no random number, does no I/O and compiles nothing", async () => {
  assert.deepEqual(JSON.parse(await node("watch-import.js", ...nodeEntries)), []);
});

test("the watch on imports notices work", async () => {
  project.write("node_modules/ripieno/busy.js", "Math.random();");
  assert.deepEqual(JSON.parse(await node("watch-import.js", "./node_modules/ripieno/busy.js")), ["random"]);
});

/** The import graph of a program, as a bundler for `platform` sees it. */
async function analyse(contents, platform) {
  const { metafile } = await build({
    stdin: { contents, resolveDir: project.folder },
    absWorkingDir: project.folder,
    external: Object.keys(manifest.peerDependencies),
    bundle: true,
    format: "esm",
    platform,
    write: false,
    metafile: true,
    logLevel: "silent",
  });
  return metafile.inputs;
}

test("no entry point loads a Node built-in or an optional peer until it is used", async () => {
  const inputs = await analyse(nodeEntries.map((entry) => `export * from "${entry}";`).join(""), "node");
  const loaded = new Set(["<stdin>"]);
  for (const path of loaded) {
    for (const imported of inputs[path].imports.filter(({ kind }) => kind === "import-statement")) {
      assert.ok(!imported.external, `${path} imports ${imported.path}`);
      loaded.add(imported.path);
    }
  }
  assert.ok(loaded.size > nodeEntries.length);
});

test("`ripieno` brings in no other entry point", async () => {
  const inputs = await analyse('export * from "ripieno";', "browser");
  const sources = Object.keys(inputs)
    .filter((path) => basename(path) !== "<stdin>")
    .flatMap((path) => project.read(path).match(/^\/\/ (js|node_modules)\/.*$/gm) ?? []);
  assert.ok(sources.length > 0);
  const others = entries.slice(1).map((entry) => `js/${entry.split("/")[1]}/`);
  assert.deepEqual(
    sources.filter((source) => [...others, "node_modules/"].some((folder) => source.includes(folder))),
    [],
  );
});

test("Node loads `ripieno` from one file", async () => {
  const files = Object.keys(await analyse('export * from "ripieno";', "node")).filter(
    (path) => path !== "<stdin>",
  );
  assert.equal(files.length, 1, files.join(", "));
});

test("every entry point shares one RipienoError", () => {
  for (const host of ["web", "node", "workerd"]) {
    const files = filesUnder(project.path(`node_modules/ripieno/dist/${host}`));
    const defining = files.filter((file) =>
      /class RipienoError|RipienoError\d* = class/.test(readFileSync(file, "utf8")),
    );
    assert.equal(defining.length, 1, host);
  }
});

const needsOfPeers = [
  ["mcp", "@modelcontextprotocol/client", 'mcpTools({ url: "http://127.0.0.1:1/mcp" })'],
  ["otel", "@opentelemetry/api", "traceSession({})"],
  ["wllama", "@wllama/wllama", 'loadInPageModel({ wasmUrl: "wllama.wasm", source: new Blob(["GGUF"]) })'],
];
for (const [entry, peer, call] of needsOfPeers) {
  test(`ripieno/${entry} without its library says what to install`, async () => {
    project.write(
      "peer.js",
      `(await import("ripieno/${entry}")).${call}.catch((error) => console.log(error.code, String(error)));`,
    );
    assert.match(await node("peer.js"), new RegExp(`^invalid_config RipienoError: .*npm install ${peer}`));
    assert.equal(manifest.peerDependenciesMeta[peer].optional, true);
  });
}
