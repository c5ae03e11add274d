import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { createSession, tool, toolContent } from "ripieno";
import { memoryStore } from "ripieno/stores";
import { z } from "zod";
import { APIS, startModelServer } from "../support/model-server.mjs";
import { call, failure, gate, next, open, settled, spawn } from "./support.mjs";

const withTool = (t, definition, args, options) =>
  open(t, [call("act", args), "Done."], {
    tools: { act: tool({ description: "Acts.", ...definition }) },
    ...options,
  });

/** What the model was told of one call, and whether the call counts as failed. */
async function outcome(t, definition, args, options) {
  const { session, requests } = await withTool(t, definition, args, options);
  assert.equal((await session.run("Go.")).text, "Done.");
  const { failed = false } = session.transcript().find(({ type }) => type === "tool_output");
  return { text: requests[1].outputs[0], failed };
}

test("a result reaches the model as text or as JSON", async (t) => {
  const results = [
    ['a "quoted"\n\0 🎻 line', 'a "quoted"\n\0 🎻 line'],
    ["\ufeffwith a BOM", "\ufeffwith a BOM"],
    ["half \ud83c a pair", "half \ufffd a pair"],
    [undefined, ""],
    [null, "null"],
    [0, "0"],
    [false, "false"],
    [{}, "{}"],
    [[], "[]"],
    [{ at: new Date(0), gone: undefined }, '{"at":"1970-01-01T00:00:00.000Z"}'],
  ];
  for (const [value, text] of results) {
    assert.deepEqual(await outcome(t, { execute: async () => value }), { text, failed: false });
  }
});

test("a result that JSON cannot hold fails the call, and says that the tool ran", async (t) => {
  const cyclic = {};
  cyclic.self = cyclic;
  const results = [
    [cyclic, /circular/],
    [{ id: 1n }, /BigInt/],
    [new Map([["a", 1]]), /Map/],
    [new Set([1]), /Set/],
    [new Response("unread"), /Response/],
    [new Error("returned, not thrown"), /Error/],
    [(async function* () {})(), /AsyncGenerator/],
  ];
  for (const [value, reason] of results) {
    const { text, failed } = await outcome(t, { execute: () => value });
    assert.match(text, /^The tool ran, but its result is not JSON/);
    assert.match(text, reason);
    assert.ok(failed);
  }
});

test("whatever a tool throws becomes the call's output", async (t) => {
  const cyclic = {};
  cyclic.self = cyclic;
  const thrown = [
    [new Error("No such city"), "No such city"],
    [new TypeError(), "TypeError"],
    [new Error("fetch failed", { cause: { code: "ECONNREFUSED" } }), "fetch failed (ECONNREFUSED)"],
    [new DOMException("Too slow", "TimeoutError"), "Too slow"],
    [runInNewContext('new Error("From another realm")'), "From another realm"],
    ["Plain words", "Plain words"],
    [{ status: 404 }, '{"status":404}'],
    [404n, "404"],
    [Symbol("odd"), "Symbol(odd)"],
    [undefined, "undefined"],
    [null, "null"],
    [Object.assign(new Error(), { message: 404 }), "404"],
    [cyclic, "an error that cannot be shown"],
  ];
  for (const [value, text] of thrown) {
    const execute = () => {
      throw value;
    };
    assert.deepEqual(await outcome(t, { execute }), { text, failed: true });
    assert.deepEqual(await outcome(t, { execute: async () => execute() }), { text, failed: true });
  }
});

test("an output past the limit is cut between characters and says so, and one at the limit is whole", async (t) => {
  const options = { limits: { maxToolOutputBytes: 1001 } };
  const sent = async (text) => (await outcome(t, { execute: () => text }, {}, options)).text;
  const note = "\n[The output was cut at 1001 bytes.]";
  assert.equal(await sent("a".repeat(1001)), "a".repeat(1001));
  assert.equal(await sent("a".repeat(1002)), "a".repeat(1001) + note);
  assert.equal(await sent(`${"a".repeat(1000)}🎻🎻`), "a".repeat(1000) + note);
  assert.equal(await sent("🎻".repeat(20_000_000)), "🎻".repeat(250) + note);
});

test("images in the input and from a tool reach the model in each format", async (t) => {
  const server = await startModelServer(({ turn }) => (turn === 0 ? call("look") : "A dot."));
  t.after(server.close);
  const parts = [
    { type: "text", text: "Here." },
    { type: "image", data: "iVBORw0KGgo=", mediaType: "image/png" },
  ];
  for (const api of APIS) {
    const look = tool({ description: "Looks.", execute: () => toolContent(parts) });
    await (await createSession({ model: server.model(api), tools: { look } })).run(parts);
    assert.equal(server.requests.at(-1).raw.split("iVBORw0KGgo=").length - 1, 2, api);
  }
  const bytes = toolContent([{ ...parts[1], data: new Uint8Array(2) }]);
  assert.match((await outcome(t, { execute: () => bytes })).text, /data` must be a string/);
});

test("a zod schema is sent as its input, and the tool gets its output", async (t) => {
  const parameters = z.object({
    city: z
      .string()
      .describe("Where")
      .transform((city) => city.toUpperCase()),
    days: z.number().default(3),
  });
  const { session, requests } = await withTool(t, { parameters, execute: (args) => args }, { city: "Oslo" });
  await session.run("Go.");
  assert.deepEqual(
    requests[0].body.tools.find(({ function: { name } }) => name === "act").function.parameters,
    {
      type: "object",
      properties: { city: { type: "string", description: "Where" }, days: { type: "number", default: 3 } },
      required: ["city"],
    },
  );
  assert.deepEqual(requests[1].outputs, ['{"city":"OSLO","days":3}']);
});

test("arguments that fail their schema never reach the tool or ask for approval", async (t) => {
  const even = z.number().refine(async (count) => count % 2 === 0, "must be even");
  const schemas = [
    [z.object({ counts: z.array(even) }), /counts\.1: must be even/],
    [{ type: "object", properties: { counts: { type: "string" } } }, /counts/],
    [{ type: "object", properties: { code: { type: "string", pattern: "^\\p{Lu}+$" } } }, /code/],
  ];
  for (const [parameters, reason] of schemas) {
    for (const needsApproval of [false, true, () => true]) {
      const execute = t.mock.fn();
      const args = { counts: [2, 3], code: "é" };
      const { text, failed } = await outcome(t, { parameters, needsApproval, execute }, args);
      assert.match(text, reason);
      assert.deepEqual([failed, execute.mock.callCount()], [true, 0]);
    }
  }
});

test("needsApproval decides by the arguments, and the decision decides the call", async (t) => {
  const definition = {
    parameters: z.object({ euros: z.coerce.number() }),
    needsApproval: async ({ euros }) => euros === 500,
    execute: () => "Paid.",
  };
  assert.equal((await outcome(t, definition, { euros: 5 })).text, "Paid.");
  for (const [decision, told] of [
    ["approved", /^Paid\.$/],
    ["denied", /Too much/],
  ]) {
    const { session, requests } = await withTool(t, definition, { euros: "500" });
    const asked = next(session, "approval_requested");
    const running = session.run("Go.");
    const { id, tool: name, arguments: args } = await asked;
    assert.deepEqual([name, args, session.state().approvals[0].id], ["act", { euros: "500" }, id]);
    await session.submit({ type: "exec_approval", id, decision, reason: "Too much" });
    await running;
    assert.match(requests[1].outputs[0], told);
    assert.deepEqual(session.state().approvals, []);
  }
});

test("a needsApproval that throws does not let the call through", async (t) => {
  const execute = t.mock.fn();
  const { text } = await outcome(t, { needsApproval: () => Promise.reject(new Error("No policy")), execute });
  assert.deepEqual([text, execute.mock.callCount()], ["No policy", 0]);
});

test("a tool that is an instance of a class keeps its `this` and its need for approval", async (t) => {
  class Vault {
    description = "Opens.";
    #content = "gold";
    get needsApproval() {
      return true;
    }
    execute() {
      return this.#content;
    }
  }
  const { session, requests } = await open(t, [call("vault"), "Done."], { tools: { vault: new Vault() } });
  const approve = t.mock.fn(({ id }) => session.submit({ type: "exec_approval", id, decision: "approved" }));
  next(session, "approval_requested").then(approve);
  await session.run("Go.");
  assert.deepEqual([approve.mock.callCount(), requests[1].outputs], [1, ["gold"]]);
});

test("the context names the caller and the call, and marks an explorer", async (t) => {
  const contexts = [];
  const act = { description: "Acts.", execute: (_, context) => void contexts.push({ ...context }) };
  const { session } = await open(t, { "*": [call("act"), "Done."] }, { tools: { act } });
  await session.run("Go.");
  const { path, result } = await session.spawn({ message: "Look.", role: "explorer" });
  await result;
  const callId = (agent) => session.transcript(agent).findLast((item) => item.callId).callId;
  assert.deepEqual(
    contexts.map(({ signal, ...rest }) => ({ ...rest, aborted: signal.aborted })),
    [
      { agent: "/root", callId: callId("/root"), readOnly: false, aborted: false },
      { agent: path, callId: callId(path), readOnly: true, aborted: false },
    ],
  );
});

test("timeoutMs aborts the signal at that time, and the turn goes on", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout", "Date"] });
  const started = gate();
  const execute = (_, { signal }) => new Promise(() => started.open(signal));
  const { session, requests } = await withTool(t, { timeoutMs: 5000, execute });
  const running = session.run("Go.");
  const signal = await started;
  t.mock.timers.tick(4999);
  assert.equal(signal.aborted, false);
  t.mock.timers.tick(1);
  assert.equal(signal.aborted, true);
  await running;
  assert.match(requests[1].outputs[0], /timed out after 5000 ms/);
});

test("a time-out too long for a timer does not fire at once", async (t) => {
  // Timers fire in order, so an overflowed one would come before this.
  const execute = () => new Promise((resolve) => setTimeout(resolve, 2, "In time."));
  assert.equal((await outcome(t, { timeoutMs: Infinity, execute })).text, "In time.");
});

test("a stop aborts a tool without waiting for it, and drops its late result", async (t) => {
  for (const late of [() => "Late.", () => Promise.reject(new Error("Late."))]) {
    const [started, finish] = [gate(), gate()];
    const execute = (_, context) => {
      started.open(context);
      return finish.then(late);
    };
    const { session } = await withTool(t, { execute });
    const ended = failure(session.run("Go."), "interrupted");
    const context = await started;
    await session.stop();
    await ended;
    assert.equal(context.signal.aborted, true);
    finish.open();
    await settled();
    assert.doesNotMatch([...session.journal()].join(), /Late/);
  }
});

test("a call that is stopped while its arguments are checked never runs", async (t) => {
  const [checking, checked] = [gate(), gate()];
  const parameters = z.object({}).refine(() => {
    checking.open();
    return checked;
  });
  const execute = t.mock.fn();
  const { session } = await withTool(t, { parameters, execute });
  const ended = failure(session.run("Go."), "interrupted");
  await checking;
  await session.stop();
  checked.open(true);
  await Promise.all([ended, settled()]);
  assert.equal(execute.mock.callCount(), 0);
});

test("a tool may call the session, and wait for an agent that it spawns", async (t) => {
  const script = { "/root": [call("ask"), "It said {{output}}"], "/root/*": ["42"] };
  const execute = async () => (await (await session.spawn({ message: "Think." })).result).text;
  const { session } = await open(t, script, { tools: { ask: { description: "Asks.", execute } } });
  assert.equal((await session.run("Go.")).text, "It said 42");
});

test("a tool that stops the session keeps the calls after it from running", async (t) => {
  const later = t.mock.fn();
  const tools = {
    quit: { description: "Quits.", execute: () => session.stop() },
    later: { description: "Acts.", execute: later },
  };
  const { session, requests } = await open(
    t,
    [{ calls: [{ name: "quit" }, { name: "later" }, spawn("a")] }],
    { tools },
  );
  await failure(session.run("Go."), "interrupted");
  assert.deepEqual([later.mock.callCount(), requests.length], [0, 1]);
});

test("a tool's log is restored with the store, and no model sees it", async (t) => {
  const store = memoryStore();
  const logs = [];
  const definition = {
    attach: (log) => void logs.push(log),
    execute: () => logs[0].write("notes", { hidden: 1 }),
  };
  const { session, requests } = await withTool(t, definition, {}, { store });
  await session.run("Go.");
  assert.doesNotMatch(JSON.stringify(requests), /hidden/);
  await failure(logs[0].write("notes", 1n), "invalid_input", /BigInt/);
  await session.suspend();
  await withTool(t, definition, {}, { store });
  assert.deepEqual([logs[1].read("notes"), logs[1].read(5)], [[{ hidden: 1 }], []]);
  assert.deepEqual([logs[0].closed, logs[1].closed], [true, false]);
});

test("an attach that throws fails createSession, and closes the log", async (t) => {
  let given;
  const attach = async (log) => {
    given = log;
    throw new RangeError("Not here");
  };
  await assert.rejects(withTool(t, { attach, execute() {} }), RangeError);
  assert.equal(given.closed, true);
});
