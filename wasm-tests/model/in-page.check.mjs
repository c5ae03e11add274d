// A real model runs inside Chromium, with no server behind it. It takes minutes.
import assert from "node:assert/strict";
import { createReadStream, statSync } from "node:fs";
import { after, before, test } from "node:test";
import { openWllamaPage } from "../integrations/wllama-page.mjs";

const { GGUF_PATH } = process.env;
const { size } = statSync(GGUF_PATH);
let downloads = 0;
let tab;

function serveModel(request, response) {
  if (request.url !== "/served.gguf") return false;
  response.writeHead(200, { "content-length": size });
  if (request.method === "HEAD") return response.end();
  downloads++;
  return createReadStream(GGUF_PATH).pipe(response);
}

before(async () => {
  tab = await openWllamaPage(serveModel);
  await tab.page.setInputFiles("input", GGUF_PATH);
  await tab.page.evaluate(async () => {
    const { loadInPageModel } = await import("/web/wllama.js");
    globalThis.createSession = (await import("/web/index.js")).createSession;
    const source = document.querySelector("input").files;
    globalThis.loaded = await loadInPageModel({
      wasmUrl: "/wllama.wasm",
      source,
      contextWindow: 2048,
      maxOutputTokens: 128,
    });
  });
});
after(() => tab.close());

test("the in-page model finishes a delegation, and waiting for it is no idle time-out", async (t) => {
  const { text, agents, calls, retries } = await tab.page.evaluate(async () => {
    const session = await createSession({
      model: loaded.model,
      agentTools: ["spawn_agent", "wait_agent"],
      hideSpawnSettings: true,
      rootTools: [],
      forkTurns: "none",
      limits: { maxRequests: 8 },
      // Far less than it takes to read the prompt.
      retry: { idleTimeoutMs: 10_000 },
    });
    let retries = 0;
    session.on((event) => {
      if (event.type === "retrying") retries++;
    });
    const { text } = await session.run(
      'Spawn one sub-agent with the message "What is the capital of France?", wait for it, and tell me its answer.',
    );
    const calls = session.transcript().filter((item) => item.type === "tool_call");
    return {
      text,
      agents: session.agents(),
      calls: calls.map((call) => `${call.name} ${call.text}`),
      retries,
    };
  });
  t.diagnostic(JSON.stringify({ calls, text, usage: agents[0].treeUsage }));

  assert.equal(agents.length, 2);
  assert.match(agents[1].status.completed, /Paris/);
  assert.match(text, /Paris/);
  assert.equal(agents[0].usageEstimated, false);
  assert.equal(retries, 0);
  assert.deepEqual(tab.outside, []);
});

test("requests take turns, and one that is stopped gives up its turn", async () => {
  const { order, outcomes } = await tab.page.evaluate(async () => {
    const order = [];
    const ask = async (name, question, stopsAt) => {
      const session = await createSession({
        model: loaded.model,
        agentTools: false,
        prompts: { root: "Be brief." },
      });
      session.on((event) => {
        if (event.type === "text_delta" && order.at(-1) !== name) order.push(name);
        if (event.type === stopsAt) session.stop();
      });
      return session.run(question).then(
        ({ text }) => text,
        ({ code }) => code,
      );
    };
    const outcomes = await Promise.all([
      ask("stopped", "Count from 1 to 100.", "text_delta"),
      ask("italy", "What is the capital of Italy?"),
      ask("spain", "What is the capital of Spain?"),
    ]);
    return { order, outcomes };
  });
  assert.deepEqual(order, ["stopped", "italy", "spain"]);
  assert.match(outcomes.join("|"), /^interrupted\|.*Rome.*\|.*Madrid/s);
});

test("a prompt past the context is an overflow, and an unloaded model says so", async () => {
  const { overflow, unloaded } = await tab.page.evaluate(async () => {
    const { model, unload } = loaded;
    const messages = [{ role: "user", content: "word ".repeat(3000) }];
    const body = new TextEncoder().encode(JSON.stringify({ model: model.name, messages }));
    const overflow = await (await model.fetch("", { body })).text();
    await unload();
    const session = await createSession({ model });
    return { overflow, unloaded: await session.run("Hello.").catch((error) => error.message) };
  });
  assert.match(overflow, /"type":"exceed_context_size_error"/);
  assert.match(unloaded, /was unloaded/);
});

test("a download is kept, also when the start after it is aborted", async () => {
  const { aborted, last, name } = await tab.page.evaluate(async () => {
    const { loadInPageModel } = await import("/web/wllama.js");
    const options = { wasmUrl: "/wllama.wasm", source: { url: "/served.gguf" }, contextWindow: 512 };
    const controller = new AbortController();
    let last;
    const onProgress = (progress) => {
      if (progress.phase === "download") last = progress;
      else setTimeout(() => controller.abort());
    };
    const aborted = await loadInPageModel({ ...options, signal: controller.signal, onProgress }).catch(
      ({ code }) => code,
    );
    const { model, unload } = await loadInPageModel(options);
    await unload();
    return { aborted, last, name: model.name };
  });
  assert.deepEqual(last, { phase: "download", loaded: size, total: size });
  assert.deepEqual([aborted, name, downloads], ["interrupted", "served", 1]);
});
