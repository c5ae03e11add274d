// A scripted model uses the tools of the real reference server, and of small servers for what that lacks.
import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { createSession } from "ripieno";
import { mcpTools } from "ripieno/mcp";
import { scriptedModel } from "ripieno/testing";
import { launchBrowser, openPage, repoRoot } from "../support/browser.mjs";
import { pagedServer, serveMcp } from "./mcp-server.mjs";

async function connect(t, options, create) {
  const server = await serveMcp(create);
  const mcp = await mcpTools({ url: server.url, ...options }).catch(async (error) => {
    await server.close();
    throw error;
  });
  t.after(() => mcp.close().then(server.close));
  return { server, ...mcp };
}

async function sessionCalling(t, tools, calls) {
  const session = await createSession({ model: scriptedModel([{ calls }, "Done."]), tools });
  t.after(session.close);
  return session;
}

/** What the model reads after making these calls. */
async function outputsOf(t, tools, ...calls) {
  const session = await sessionCalling(t, tools, calls);
  await session.run("Go.");
  return session.transcript().filter((item) => item.type === "tool_output");
}

const sum = { name: "get-sum", arguments: { a: 2, b: 3 } };
const slow = (duration, steps) => ({
  name: "trigger-long-running-operation",
  arguments: { duration, steps },
});

test("a call waits for approval, although the server calls its tool read-only", async (t) => {
  const { server, tools, instructions } = await connect(t, { headers: { authorization: "Bearer test" } });
  assert.match(instructions, /Everything/);
  assert.equal(tools["get-sum"].readOnly, false);
  const session = await sessionCalling(t, tools, [sum]);
  const run = session.run("Add.");
  for await (const event of session.events()) {
    if (event.type !== "approval_requested") continue;
    assert.equal(
      server.received.some(({ method }) => method === "tools/call"),
      false,
    );
    await session.submit({ type: "exec_approval", id: event.id, decision: "approved" });
    break;
  }
  await run;
  assert.equal(session.transcript().at(-2).text, "The sum of 2 and 3 is 5.");
  assert.equal((await server.heard("tools/call")).headers.authorization, "Bearer test");
});

test("the user's word, or a trusted hint, makes a tool read-only and free of approval", async (t) => {
  const only = ["echo", "get-sum", "toggle-simulated-logging"];
  const flags = async (options) => {
    const { tools } = await connect(t, { only, ...options });
    return Object.values(tools).map(({ readOnly, needsApproval }) => `${readOnly} ${needsApproval}`);
  };
  assert.deepEqual(await flags({ readOnly: ["echo"] }), ["true false", "false true", "false true"]);
  assert.deepEqual(await flags({ trustHints: true }), ["true false", "true false", "false true"]);
  assert.deepEqual(await flags({ trustHints: true, needsApproval: true }), [
    "true true",
    "true true",
    "false true",
  ]);
});

test("needsApproval is asked with the server's name for the tool", async (t) => {
  const asked = [];
  const { tools } = await connect(t, { prefix: "ref.", needsApproval: (call) => asked.push(call) < 0 });
  const [output] = await outputsOf(t, tools, { ...sum, name: "ref_get-sum" });
  assert.match(output.text, /is 5/);
  assert.deepEqual(asked, [{ ...sum, agent: "/root" }]);
});

test("images, resources and a tool's own error reach the model", async (t) => {
  const { tools } = await connect(t, { needsApproval: false });
  const [picture, links, resource, failure] = await outputsOf(
    t,
    tools,
    { name: "get-tiny-image" },
    { name: "get-resource-links", arguments: { count: 1 } },
    { name: "get-resource-reference", arguments: { resourceType: "Text", resourceId: 1 } },
    { name: "get-resource-reference", arguments: { resourceType: "Text", resourceId: -1 } },
  );
  const { data, mediaType } = picture.parts.find((part) => part.type === "image");
  assert.deepEqual([Buffer.from(data, "base64").toString("latin1", 1, 4), mediaType], ["PNG", "image/png"]);
  assert.match(links.text, /\]\(demo:\/\/resource\//);
  assert.match(resource.text, /plaintext resource/);
  assert.equal(failure.failed, true);
  assert.match(failure.text, /Invalid resourceId/);
  assert.equal(tools["simulate-research-query"], undefined, "it can run only as an MCP task");
});

test("stop cancels the call at the server", async (t) => {
  const { server, tools } = await connect(t, { needsApproval: false });
  const session = await sessionCalling(t, tools, [slow(1, 1)]);
  const stopped = assert.rejects(session.run("Go."), { code: "interrupted" });
  const call = await server.heard("tools/call");
  await session.stop();
  await stopped;
  assert.equal((await server.heard("notifications/cancelled")).params.requestId, call.id);
});

test("every page is listed, and each tool gets a valid name of its own whatever the order", async (t) => {
  const long = "x".repeat(100);
  const names = [
    "a.b",
    "a_b",
    "a/b",
    `${long}1`,
    `${long}2`,
    "spawn_agent",
    "send_input",
    "検索",
    "3d",
    "__proto__",
  ];
  const { tools } = await connect(t, { needsApproval: false }, pagedServer(names));
  const offered = Object.keys(tools);
  const outputs = await outputsOf(t, tools, ...offered.map((name) => ({ name })));
  const reached = Object.fromEntries(offered.map((name, index) => [outputs[index].text, name]));

  assert.deepEqual(Object.keys(reached).sort(), names.toSorted());
  assert.deepEqual([reached.a_b, reached.spawn_agent, reached["3d"]], ["a_b", "mcp_spawn_agent", "mcp_3d"]);
  const reversed = await connect(t, {}, pagedServer(names.toReversed()));
  assert.deepEqual(Object.keys(reversed.tools), offered);
});

test("what no provider can read is named instead, and a protocol error is the call's output", async (t) => {
  const answers = {
    drawing: () => ({ content: [{ type: "image", data: "aGk=", mimeType: "image/svg+xml" }] }),
    structured: () => ({ content: [], structuredContent: { n: 1 } }),
    broken: () => Promise.reject(new Error("out of order")),
  };
  const names = Object.keys(answers);
  const { tools } = await connect(
    t,
    { needsApproval: false },
    pagedServer(names, (name) => answers[name]()),
  );
  const [drawing, structured, broken] = await outputsOf(t, tools, ...names.map((name) => ({ name })));
  assert.deepEqual([drawing.text, drawing.parts], ["[image (image/svg+xml) cannot be shown]", undefined]);
  assert.equal(structured.text, '{"n":1}');
  assert.equal(broken.failed, true);
  assert.match(broken.text, /out of order/);
});

test("a session that the server forgot is started again, once, and close ends it", async (t) => {
  const { server, tools, close } = await connect(t, { needsApproval: false });
  server.sessions.clear();
  const outputs = await outputsOf(t, tools, sum, sum, sum);
  assert.deepEqual(
    outputs.map((output) => output.text),
    Array(3).fill("The sum of 2 and 3 is 5."),
  );
  assert.equal(server.sessions.size, 1);
  await close();
  assert.equal(server.sessions.size, 0);
  assert.match((await outputsOf(t, tools, sum))[0].text, /was closed/);
});

test("mistakes are named, and a key in the address is not", async (t) => {
  const server = await serveMcp();
  t.after(server.close);
  const refuses = (options, code, message) => assert.rejects(mcpTools(options), { code, message });
  await refuses(server.url, "invalid_config", /\{ url \}/);
  await refuses({ url: "localhost:3001/mcp" }, "invalid_config", /https:\/\//);
  await refuses({ url: server.url, approve: false }, "invalid_config", /`approve`/);
  await refuses({ url: server.url, only: ["ecko"] }, "invalid_config", /"ecko".*echo/);
  await refuses({ url: server.url, signal: AbortSignal.abort() }, "interrupted", /aborted/);
  await refuses({ url: `${server.origin}other?key=secret` }, "unavailable", /^(?!.*secret).*404/s);
  assert.equal(server.sessions.size, 0);
});

test("a page uses a server at a relative address", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "ripieno-mcp-"));
  t.after(() => rm(folder, { recursive: true }));
  const stdin = { contents: 'export * from "ripieno/mcp";', resolveDir: join(repoRoot, "wasm-tests") };
  await build({ stdin, bundle: true, format: "esm", tsconfigRaw: {}, outfile: join(folder, "mcp.js") });
  await writeFile(join(folder, "index.html"), "<!doctype html>");
  const server = await serveMcp(undefined, folder);
  const browser = await launchBrowser();
  t.after(() => browser.close().then(server.close));
  const { page } = await openPage(browser, server.origin);

  const output = await page.evaluate(async () => {
    const { tools } = await (await import("/mcp.js")).mcpTools({ url: "/mcp" });
    return tools.echo.execute({ message: "from a page" }, { signal: new AbortController().signal });
  });

  assert.equal(output, "Echo: from a page");
});
