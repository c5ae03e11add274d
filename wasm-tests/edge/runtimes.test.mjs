import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { bunPath, denoPath, quietEnv } from "../support/browser.mjs";
import { gate, startModelServer } from "../support/model-server.mjs";
import { connector, until, upTo } from "./serve.mjs";

const SERVER = fileURLToPath(new URL("./runtimes.server.mjs", import.meta.url));

for (const [runtime, command, ...flags] of [
  ["Node", process.execPath],
  ["Deno", denoPath, "run", "--allow-read", "--allow-write", "--allow-net=127.0.0.1"],
  ["Bun", bunPath],
]) {
  test(`${runtime}: the handler streams, and a run on files outlives SIGKILL`, async (t) => {
    const model = await startModelServer(({ index }) =>
      index === 0 ? { text: "Cut", gate: gate() } : "Whole.",
    );
    const folder = mkdtempSync(join(tmpdir(), "ripieno-runtime-"));
    let child;
    const start = async (port) => {
      // In a group of its own, since the command may be a wrapper around the runtime.
      const options = { env: quietEnv, stdio: ["ignore", "pipe", "inherit"], detached: true };
      child = spawn(command, [...flags, SERVER, folder, model.baseUrl, port], options);
      return Number(await once(child.stdout, "data"));
    };
    const kill = () => process.kill(-child.pid, "SIGKILL") && once(child, "close");
    t.after(() =>
      kill()
        .then(model.close)
        .then(() => rmSync(folder, { recursive: true })),
    );

    const port = await start(0);
    const session = await connector(t, `http://127.0.0.1:${port}/sessions`)("s");
    const seqs = upTo(session.state().seq);
    session.on(({ seq }) => seq && seqs.push(seq));
    const streaming = until(session, ({ type }) => type === "text_delta");
    const run = session.run("Go");
    await streaming;
    await kill();
    await start(port);
    assert.equal((await run).text, "Whole.");
    assert.deepEqual([seqs, model.requests.length], [upTo(session.state().seq), 2]);
  });
}
