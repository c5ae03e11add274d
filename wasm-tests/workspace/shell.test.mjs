import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { workspace } from "ripieno/workspace";
import { as } from "./harness.mjs";

const FILES = { "src/a.js": "one\ntwo é\n", "src/b.js": "\ufeffthree\r\nfour\r\n", "README.md": "# Hi\n" };
const ENDLESS = "awk 'BEGIN { for (i = 0; i < 99999; i++) for (j = 0; j < 99999; j++) x++ }'";

test("commands read the same files as the other tools", async () => {
  const { sh } = as(await workspace(FILES), "/root");
  for (const [command, output] of [
    ["pwd; ls", "/workspace\nREADME.md\nsrc\n"],
    ["grep -rn é .", "src/a.js:2:two é\n"],
    ["rg -l four", "src/b.js\n"],
    ["find . -name '*.js' | xargs wc -l | awk '{ print $1 }'", "2\n2\n4\n"],
    ["cd src && echo *.js && wc -c <a.js", "a.js b.js\n11\n"],
    ["true", "[No output.]"],
    ["cat missing", "cat: missing: No such file or directory\n[Exit code 1.]"],
  ]) {
    assert.equal(await sh(command), output, command);
  }
});

test("commands write, and keep what they do not touch byte for byte", async () => {
  const ws = await workspace(FILES);
  const { sh } = as(ws, "/root");
  await sh("mkdir empty; echo kept >/tmp/note; sed -i 's/four/vier ü/' src/b.js; echo drei é >>src/a.js");
  await sh("cp -r src lib && rm -r src && cat >empty/x <<'END'\n  $é\nEND\nmv /tmp/note README.md");
  assert.deepEqual(ws.files(), {
    "README.md": "kept\n",
    "empty/x": "  $é\n",
    "lib/a.js": "one\ntwo é\ndrei é\n",
    "lib/b.js": "\ufeffthree\r\nvier ü\r\n",
  });
});

test("an agent that may only read cannot write by any command", async () => {
  const ws = await workspace(FILES);
  const explorer = as(ws, "/root/e", { readOnly: true });
  const commands = [
    ...["echo x >new", "echo x >>README.md", "echo x | tee new", "sed -i s/Hi/x/ README.md", "touch new"],
    ...["rm -rf src", "mv README.md /tmp", "cp README.md new", "mkdir new", "find . -name a.js -delete"],
    ...[`awk 'BEGIN { print 1 > "new" }'`, "sort -o new README.md", "bash -c 'echo x >new'"],
  ];
  for (const command of commands)
    assert.match(await explorer.sh(command).catch(String), /only read/, command);
  await assert.rejects(explorer.write_file({ path: "new", content: "" }), /only read/);
  assert.deepEqual(ws.files(), FILES);
  assert.equal(await explorer.sh("sort -r src/a.js >/tmp/sorted; head -1 /tmp/sorted"), "two é\n");
});

test("a stale write is refused whole, even if the command reads the file first", async () => {
  const ws = await workspace(FILES);
  const [a, b] = [as(ws, "/root/a"), as(ws, "/root/b")];
  await b.edit_file({ path: "src/a.js", old_text: "one", new_text: "1" });
  await a.sh("grep -r two .");
  for (const command of [
    "cat src/a.js; echo x >new; echo x >src/a.js",
    "sed -i s/two/2/ src/a.js",
    "rm -r src",
  ]) {
    await assert.rejects(a.sh(command), /^src\/a.js was changed by \/root\/b since you read it/);
  }
  assert.deepEqual(ws.paths(), ["README.md", "src/a.js", "src/b.js"]);
  await a.sh("cat src/a.js");
  await a.sh("sed -i s/two/2/ src/a.js");
  assert.equal(ws.read("src/a.js"), "1\n2 é\n");
});

test("a write that lands while a command runs is not overwritten", async () => {
  const ws = await workspace(FILES);
  const running = as(ws, "/root/a").sh("echo a >>README.md");
  await as(ws, "/root/b").write_file({ path: "README.md", content: "b\n" });
  await assert.rejects(running, /changed by \/root\/b/);
  assert.equal(ws.read("README.md"), "b\n");
});

test("one agent's parallel calls take effect in call order", async () => {
  const ws = await workspace(FILES);
  const agent = as(ws, "/root");
  const calls = [
    agent.sh("echo 1 >n"),
    agent.edit_file({ path: "n", old_text: "1", new_text: "2" }),
    agent.sh("cat n"),
  ];
  assert.equal((await Promise.all(calls))[2], "2\n");
});

test("the shell has no network, and sees nothing of the host", async () => {
  let requests = 0;
  const server = createServer((_, response) => response.end(String(++requests))).listen(0, "127.0.0.1");
  await once(server, "listening");
  const ws = await workspace(FILES);
  const { sh } = as(ws, "/root");
  const output = await sh(`curl http://127.0.0.1:${server.address().port}/`).finally(() => server.close());
  assert.match(output, /Exit code 127/);
  assert.equal(requests, 0);
  assert.match(await sh(`cat ../..${new URL(import.meta.url).pathname}`), /No such file/);
  assert.match(await sh("ln -s /tmp link"), /Exit code 1/);
  await sh("echo x >../outside");
  assert.deepEqual(ws.files(), FILES);
});

test("a command that is stopped part-way changes nothing, and the next one works", async () => {
  const ws = await workspace(FILES, { shellTimeoutMs: 1000 });
  await assert.rejects(as(ws, "/root").sh(`rm README.md; ${ENDLESS}`), /Stopped after 1 s/);
  assert.deepEqual(ws.files(), FILES);

  const patient = await workspace(FILES);
  const stop = new AbortController();
  const running = as(patient, "/root", { signal: stop.signal }).sh(`rm README.md; ${ENDLESS}`);
  setImmediate(() => stop.abort("interrupted"));
  await assert.rejects(running, /interrupted/);
  const { sh } = as(patient, "/root");
  await assert.rejects(sh("rm README.md; f() { f; }; f"), /changed no file/);
  await assert.rejects(sh("rm README.md; gzip src/a.js"), /Keep binary files in \/tmp/);
  await assert.rejects(sh("rm README.md; echo x >.git/config"), /inside .git/);
  assert.deepEqual(patient.files(), FILES);
});

test("long output keeps its start and its end", async () => {
  const output = await as(await workspace(), "/root").sh("seq 1 50000");
  assert.match(output, /^1\n2\n.*characters are left out.*\n50000\n$/s);
  assert.ok(output.length < 30_100);
});
