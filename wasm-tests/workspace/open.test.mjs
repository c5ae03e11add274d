import assert from "node:assert/strict";
import { test } from "node:test";
import { strToU8, zipSync } from "fflate";
import { readFolder, readZip, toZip, workspace } from "ripieno/workspace";
import { inRepository } from "./harness.mjs";

const pairs = (files) => Object.entries(files).map(([path, content]) => [path, Buffer.from(content)]);
const zipOf = (files) => zipSync(Object.fromEntries(pairs(files)));

test("a folder gives the files that git does not ignore", async () => {
  const files = {
    ".gitignore":
      "\ufeff*.log\r\n# comment\r\n\r\n!keep.log\r\nbuild/\r\n/top.txt\r\ndocs/**/*.tmp\r\n\\#hash \r\n.env",
    "sub/.gitignore": "!build/\n!a.log\n/local\n",
    "all/.gitignore": "*\n",
  };
  const names = [
    "a.log",
    "B.LOG",
    "keep.log",
    "build/x",
    "build/y.log",
    "build/keep.log",
    "top.txt",
    "local",
    "#hash",
  ];
  for (const folder of ["", "sub/", "sub/deep/", "all/"]) {
    for (const name of [...names, "docs/a/b.tmp", ".env", "..."]) files[folder + name] = "text";
  }
  const listed = inRepository(files, (_, git) => git(["ls-files", "-z", "--others", "--exclude-standard"]));
  const opened = await readFolder(pairs(files));
  assert.deepEqual(Object.keys(opened.files).sort(), listed.split("\0").slice(0, -1).sort());
  assert.deepEqual(
    opened.skipped.filter(({ path }) => path.startsWith("build")),
    [{ path: "build/", reason: "ignored" }],
  );
});

test("text is kept byte for byte, and each file that is left out has its reason", async () => {
  const opened = await readFolder(
    pairs({
      "a.txt": "\ufeffé\r\n",
      empty: "",
      ".git/config": "x",
      "back\\slash": "x",
      big: Buffer.alloc(8_000_001, "x"),
      data: [1, 0, 2],
      latin1: [0x63, 0xe9],
      "logo.PNG": "x",
      utf16: Buffer.from("\ufeffx", "utf16le"),
    }),
  );
  assert.deepEqual(opened.files, { "a.txt": "\ufeffé\r\n", empty: "" });
  assert.deepEqual(Object.fromEntries(opened.skipped.map(({ path, reason }) => [path, reason])), {
    ".git/": "ignored",
    "back\\slash": "bad_name",
    big: "too_large",
    data: "binary",
    latin1: "not_utf8",
    "logo.PNG": "binary",
    utf16: "not_utf8",
  });
});

test("a .gitignore that cannot be read stops the opening, since it may hide secrets", async () => {
  const files = pairs({ ".gitignore": Buffer.from("\ufeff.env\n", "utf16le"), ".env": "KEY=1" });
  await assert.rejects(readFolder(files), { code: "invalid_input", message: /\.gitignore is not UTF-8/ });
});

test("a .gitignore with any line ends hides its files", async () => {
  for (const end of ["\n", "\r\n", "\r"]) {
    const { files } = await readFolder(pairs({ ".gitignore": `# Keys${end}.env${end}`, ".env": "KEY=1" }));
    assert.deepEqual(Object.keys(files), [".gitignore"]);
  }
});

test("a folder past a limit is refused before any file is read", async () => {
  class Unread extends Blob {
    arrayBuffer = () => assert.fail("it was read");
  }
  const files = ["a", "b", "c"].map((path) => [path, new Unread(["1234"])]);
  await assert.rejects(readFolder(files, { maxBytes: 11 }), { code: "invalid_input", message: /11 bytes/ });
  await assert.rejects(readFolder(files, { maxFiles: 2 }), { code: "invalid_input", message: /2 files/ });
  await assert.rejects(readFolder(files, { signal: AbortSignal.abort() }), { name: "AbortError" });
});

test("zips from GitHub, macOS and Windows give the same files", async () => {
  const files = { ".gitignore": "out\n", "src/é.js": "1\r\n", "out/x": "2" };
  const renamed = (rename) =>
    Object.fromEntries(Object.entries(files).map(([path, text]) => [rename(path), text]));
  const unflagged = zipOf({
    ...renamed((path) => `app/${path}`),
    "__MACOSX/app/._x": "x",
    "app/.DS_Store": "x",
  });
  for (const { index } of Buffer.from(unflagged).toString("latin1").matchAll("PK\x01\x02"))
    unflagged[index + 9] = 0;
  for (const zip of [
    new File([zipOf(files)], "app.zip"),
    zipOf({ "app/": "", ...renamed((path) => `app/${path}`) }).buffer,
    zipOf(renamed((path) => `app\\${path.replaceAll("/", "\\")}`)),
    unflagged,
  ]) {
    const { name, files } = await readZip(zip);
    assert.deepEqual({ name, files }, { name: "app", files: { ".gitignore": "out\n", "src/é.js": "1\r\n" } });
  }
});

test("no path in a zip leaves the root, and a broken zip is named as one", async () => {
  const opened = await readZip(zipOf({ "../up": "x", "a/../../b": "x", "/c": "x" }));
  assert.deepEqual(opened.files, { c: "x" });
  assert.deepEqual(
    opened.skipped.map(({ reason }) => reason),
    ["bad_name", "bad_name"],
  );
  for (const broken of [strToU8("not a zip"), new Uint8Array(), zipOf({ a: "x".repeat(999) }).slice(0, 60)]) {
    await assert.rejects(readZip(broken), { code: "invalid_input", message: /cannot be read as a zip/ });
  }
});

test("a zip of the workspace opens as the same files", async () => {
  const files = { "a/é.js": "\ufeff1\r\n", empty: "" };
  for (let index = 0; index < 5; index++) files[`big${index}`] = String(index).repeat(1_500_000);
  assert.deepEqual((await readZip(await toZip(await workspace(files)))).files, files);
});

test("bad starting files and options are refused by name", async () => {
  const refused = (files, options, message) =>
    assert.rejects(async () => workspace(files, options), { message });
  await refused({ "../a": "" }, {}, /outside the workspace/);
  await refused({ a: Buffer.from("x") }, {}, /content of a must be a string/);
  await refused({ a: "é" }, { maxBytes: 1 }, /maxBytes/);
  await refused({}, { maxbytes: 1 }, /unknown option `maxbytes`/);
  await refused({}, { maxFiles: -1 }, /maxFiles must be/);
  await refused("./src", {}, /takes files as/);
  assert.deepEqual((await workspace(new Map([["/a", "1"]]))).files(), { a: "1" });
});
