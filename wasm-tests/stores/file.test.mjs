import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { createSession } from "ripieno";
import { fileStore, fileStores } from "ripieno/stores";
import { scriptedModel } from "ripieno/testing";

const scratch = fs.mkdtempSync(join(tmpdir(), "ripieno-file-"));
after(() => fs.rmSync(scratch, { recursive: true }));

function newFile(text) {
  const file = join(fs.mkdtempSync(join(scratch, "case-")), "journal.jsonl");
  if (text !== undefined) fs.writeFileSync(file, text);
  return file;
}

const open = (file) =>
  createSession({ model: scriptedModel(["One.", "Two.", "Three."]), store: fileStore(file) });

async function savedJournal() {
  const file = newFile();
  const session = await open(file);
  await session.run("First");
  await session.suspend();
  return fs.readFileSync(file, "utf8");
}

test("the file and its folders are made at the first append, for their owner alone", async () => {
  const file = join(scratch, "new", "deep", "a.jsonl");
  const store = fileStore(pathToFileURL(file));
  await store.read();
  assert.equal(fs.existsSync(join(scratch, "new")), false);
  await store.append(["a"], 0);
  assert.equal(fs.statSync(file).mode & 0o077, 0);
  assert.deepEqual(fs.readdirSync(join(file, "..")), ["a.jsonl"]);
});

test("an append resolves only after a sync, and rejects if that fails", async (t) => {
  const file = newFile();
  const synced = [];
  t.mock.method(fs, "fdatasync", (_, done) => {
    synced.push(fs.readFileSync(file, "utf8"));
    done(new Error("EIO"));
  });
  syncBuiltinESMExports();
  await assert.rejects(fileStore(file).append(["a"], 0), /EIO/);
  t.mock.restoreAll();
  syncBuiltinESMExports();
  assert.deepEqual(synced, ["a\n"]);
});

test("new lines are not glued to a torn one", async () => {
  const file = newFile('a\n{"to');
  const store = fileStore(file);
  assert.deepEqual(await store.read(), ["a", '{"to']);
  await store.append(["b"], 2);
  await store.append(["c"], 3);
  assert.equal(fs.readFileSync(file, "utf8"), 'a\n{"to\nb\nc\n');
});

test("a reader that took a line in mid-write for a torn one may not write", async () => {
  const file = newFile('a\n{"to');
  const store = fileStore(file);
  await store.read();
  fs.appendFileSync(file, 'rn":false}\n');
  await assert.rejects(store.append(["b"], 2), { code: "store_error" });
});

test("the claim of a process that died is stepped over, and a live one is waited for", async () => {
  const file = newFile("a\n");
  fs.writeFileSync(`${file}.2-0.lock`, "");
  fs.utimesSync(`${file}.2-0.lock`, 1, 1);
  await fileStore(file).append(["b"], 1);
  assert.deepEqual(fs.readdirSync(join(file, "..")), ["journal.jsonl"]);

  fs.writeFileSync(`${file}.4-0.lock`, "");
  const late = fileStore(file);
  await late.read();
  const refused = assert.rejects(late.append(["late"], 2), { code: "store_error" });
  await new Promise(setImmediate);
  fs.appendFileSync(file, "holder\n");
  await refused;
  assert.equal(fs.readFileSync(file, "utf8"), "a\nb\nholder\n");
});

test("processes that race never write the same line", async () => {
  const file = newFile();
  const racer = `
    import { fileStore } from "ripieno/stores";
    const store = fileStore(process.argv[1]);
    const won = [];
    while (won.length < 60) {
      const { length } = await store.read();
      await store.append([String(length)], length).then(() => won.push(length), (error) => {
        if (error.code !== "store_error") throw error;
      });
    }
    console.log(JSON.stringify(won));`;
  const race = () =>
    promisify(execFile)(process.execPath, ["--input-type=module", "-e", racer, file], {
      cwd: new URL(".", import.meta.url),
    });
  const won = (await Promise.all([race(), race(), race()])).flatMap(({ stdout }) => JSON.parse(stdout));
  const all = Array.from({ length: 180 }, (_, index) => index);
  assert.deepEqual(
    won.sort((a, b) => a - b),
    all,
  );
  assert.deepEqual(await fileStore(file).read(), all.map(String));
});

for (const [form, resave] of Object.entries({
  "a BOM": (text) => `\ufeff${text}`,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "blank lines": (text) => `\n${text.replaceAll("\n", "\n\n")}`,
  "no last line end": (text) => text.trimEnd(),
  "a torn last line": (text) => text + text.split("\n").at(-2).slice(0, 25),
  "zeros left by a power cut": (text) => text + "\0".repeat(64),
})) {
  test(`a journal with ${form} restores, goes on, and restores again`, async () => {
    const file = newFile(resave(await savedJournal()));
    for (const expected of ["Two.", "Three."]) {
      const session = await open(file);
      assert.equal((await session.run("More")).text, expected);
      await session.suspend();
    }
  });
}

test("a damaged journal is refused and left untouched", async () => {
  const lines = (await savedJournal()).split("\n");
  for (const text of [lines.toSpliced(1, 1, "nonsense").join("\n"), "My shopping list\nmilk\n"]) {
    const file = newFile(text);
    await assert.rejects(open(file), { code: "invalid_journal", message: /line \d/ });
    assert.equal(fs.readFileSync(file, "utf8"), text);
    assert.deepEqual(fs.readdirSync(join(file, "..")), ["journal.jsonl"]);
  }
});

test("of two sessions on one file, the second to write ends before it calls the model", async () => {
  const file = newFile(await savedJournal());
  const model = scriptedModel(["One.", "Two."]);
  const [first, second] = [await open(file), await createSession({ model, store: fileStore(file) })];
  await first.run("Mine");
  await assert.rejects(second.run("No, mine"), { code: "store_error", message: /another session/ });
  assert.deepEqual(model.requests, []);
});

test("a folder in place of the file, and a bad path or name, are errors that say so", async () => {
  await assert.rejects(open(scratch), { code: "store_error", message: /EISDIR/ });
  assert.throws(() => fileStore(undefined), { code: "invalid_config" });
  for (const name of ["", "x".repeat(201)])
    assert.throws(() => fileStores(scratch).open(name), { code: "invalid_config" });
});
