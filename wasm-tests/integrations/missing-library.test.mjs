// The built package, in a folder where none of the optional libraries is installed.
import assert from "node:assert/strict";
import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { distDir } from "../support/browser.mjs";

test("a missing library gives an error that says what to install", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "ripieno-bare-"));
  t.after(() => rm(folder, { recursive: true }));
  await cp(join(distDir, "node"), folder, { recursive: true });
  await writeFile(join(folder, "package.json"), '{"type":"module"}');
  const entry = (name) => import(pathToFileURL(join(folder, `${name}.js`)));
  const asksFor = (library) => ({
    name: "RipienoError",
    code: "invalid_config",
    message: new RegExp(`npm install ${library}`),
  });

  const { mcpTools } = await entry("mcp");
  await assert.rejects(mcpTools({ url: "https://mcp.invalid" }), asksFor("@modelcontextprotocol/client"));
  await assert.rejects((await entry("otel")).traceSession({}), asksFor("@opentelemetry/api"));
  await assert.rejects(
    (await entry("wllama")).loadInPageModel({ wasmUrl: "w.wasm" }),
    asksFor("@wllama/wllama"),
  );
  assert.equal(typeof (await entry("ai-sdk")).fromAiSdk, "function");
});
