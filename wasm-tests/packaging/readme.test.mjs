// Every JavaScript block in the README runs, against the installed tarball and a mock endpoint.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { LLMock } from "@copilotkit/aimock";
import { marked } from "marked";
import { repoRoot } from "../support/browser.mjs";
import { tarballProject } from "./project.mjs";

const blocks = [];
marked.walkTokens(marked.lexer(readFileSync(join(repoRoot, "README.md"), "utf8")), (token) => {
  if (token.type === "code" && ["js", "javascript"].includes(token.lang)) blocks.push(token.text);
});

const mock = new LLMock({ port: 0, host: "127.0.0.1" });
let project;
before(async () => {
  project = await tarballProject();
  project.link("zod");
  mock.on({ predicate: () => true }, { content: "An answer from the mock." });
  await mock.start();
});
after(async () => {
  await mock.stop();
  project.remove();
});

test("the README has a program in it", () => assert.ok(blocks.length > 0));

for (const [index, code] of blocks.entries()) {
  test(`block ${index + 1} of the README runs`, async () => {
    project.write("block.js", code);
    const keys = { API_KEY: "mock", OPENAI_API_KEY: "mock", ANTHROPIC_API_KEY: "mock" };
    // A block that named a hosted provider fails here rather than calling it.
    const args = ["--import", "./loopback-only.js", "block.js"];
    await project.run(process.execPath, args, { env: { BASE_URL: `${mock.url}/v1`, ...keys } });
  });
}
