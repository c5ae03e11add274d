// What each provider is sent over many turns.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createSession } from "ripieno";
import { memoryStore } from "ripieno/stores";
import { APIS } from "../support/model-server.mjs";
import { lookup, open, serve } from "./support.mjs";

const thoughts = (request) => request.items.flatMap((item) => (item.type === "reasoning" ? item.text : []));
const lookUp = (key, id) => ({ name: "lookup", arguments: { key }, id });

for (const api of APIS) {
  test(`${api}: each request starts with the bytes of the one before, also after a restore`, async (t) => {
    const server = await serve(t, ({ turn }) => ({
      reasoning: `Thought ${turn}.`,
      text: `"Turn" ${turn} é\n`,
      calls: turn % 3 < 2 ? [lookUp("a", "call_0"), lookUp("b", "call_1")] : [],
    }));
    const options = { model: server.model(api), tools: { lookup: lookup() }, store: memoryStore() };
    const first = await createSession(options);
    await first.run("One.");
    await first.run("Two.");
    await first.suspend();
    await (await open(t, options)).run("Three.");

    assert.equal(server.requests.length, 9);
    for (const [index, { raw }] of server.requests.slice(0, -1).entries()) {
      const kept = raw.slice(0, -"]}".length);
      assert.equal(server.requests[index + 1].raw.slice(0, kept.length), kept);
    }
    assert.equal(thoughts(server.requests[8]).length, 8);
  });
}

test("agents in one tree use different providers, and each gets back only its own reasoning", async (t) => {
  const server = await serve(t, ({ api, model, last }) => {
    const reasoning = `Private to ${model} over ${api}.`;
    if (last.type === "output")
      return { reasoning, text: model === "root" ? last.text : `Hello from ${api}.` };
    if (model !== "root" || last.text === "Warm up.") return { reasoning, calls: [lookUp("a")] };
    const spawn = (name) => ({
      name: "spawn_agent",
      arguments: { task_name: name, message: "Greet.", model: name },
    });
    return { reasoning, calls: [...APIS.map(spawn), { name: "wait_agent" }] };
  });
  const session = await open(t, {
    model: server.model("messages", { name: "root", apiKey: "key-root" }),
    models: Object.fromEntries(
      APIS.map((api) => [api, server.model(api, { name: api, apiKey: `key-${api}` })]),
    ),
    tools: { lookup: lookup() },
  });
  await session.run("Warm up.");
  const { text } = await session.run("Have three agents greet me.");

  for (const api of APIS) assert.ok(text.includes(`Hello from ${api}.`), text);
  assert.equal(server.requests.length, 10);
  for (const request of server.requests) {
    const { api, model, headers, last } = request;
    assert.match(headers["x-api-key"] ?? headers.authorization, new RegExp(`key-${model}$`));
    for (const thought of thoughts(request)) assert.equal(thought, `Private to ${model} over ${api}.`);
    if (last.type === "output") assert.ok(thoughts(request).length > 0);
  }
});

test("a transcript goes on at another provider, with its calls and without its reasoning", async (t) => {
  const server = await serve(t, ({ last }) =>
    last.type === "output" ? "Done." : { reasoning: "Private.", calls: [lookUp("a", "call_0")] },
  );
  const session = await open(t, {
    model: server.model("responses"),
    models: { chat: server.model("chat"), messages: server.model("messages") },
    tools: { lookup: lookup() },
  });
  await session.run("One.");
  for (const [index, model] of ["chat", "messages"].entries()) {
    await session.submit({ type: "thread_settings", model });
    await session.run("More.");
    const request = server.requests.at(-2);
    assert.equal(request.api, model);
    assert.deepEqual(thoughts(request), []);
    assert.equal(request.items.filter((item) => item.type === "call").length, index + 1);
  }
});
