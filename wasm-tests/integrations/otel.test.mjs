// The real OpenTelemetry SDK traces sessions on a scripted model.
import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import { context, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";
import { createSession, tool } from "ripieno";
import { traceSession } from "ripieno/otel";
import { memoryStore } from "ripieno/stores";
import { scriptedModel } from "ripieno/testing";

const traceOf = (digit, flags = "01") => ({
  traceparent: `00-${digit.repeat(32)}-${digit.repeat(16)}-${flags}`,
});
const parameters = { type: "object", properties: { key: { type: "string" } } };
const tools = {
  lookup: tool({ description: "Looks up.", parameters, execute: () => "SECRET output" }),
  broken: tool({ description: "Fails.", execute: () => Promise.reject(new Error("SECRET failure")) }),
  hang: tool({ description: "Never ends.", execute: () => new Promise(() => {}) }),
  guarded: tool({ description: "Asks first.", needsApproval: true, execute: () => "Ran." }),
};
const spawn = (name) => ({ name: "spawn_agent", arguments: { task_name: name, message: "SECRET task" } });
const wait = { name: "wait_agent" };
const usage = { input: 30, cachedInput: 10, output: 5 };
const DELEGATION = {
  "/root": [
    { calls: [spawn("a"), wait], usage },
    { text: "SECRET answer", usage },
  ],
  "/root/a": [
    { calls: [{ name: "lookup", arguments: { key: "SECRET" } }, { name: "broken" }], usage },
    { text: "SECRET result", usage },
  ],
};
const STUCK = {
  "/root": [{ calls: [spawn("a"), spawn("b"), spawn("c"), wait] }, "Done."],
  "/root/a": [{ text: "Half way", failFirst: [{ stallAfter: 1 }] }],
  "/root/b": [{ calls: [{ name: "hang" }] }, "Done."],
  "/root/c": [{ calls: [{ name: "guarded" }] }, "Done."],
};

async function traced(t, script, { trace, ...options } = {}) {
  const started = [];
  const watcher = {
    onStart: (span) => started.push(span),
    onEnd() {},
    async forceFlush() {},
    async shutdown() {},
  };
  const tracerProvider = new BasicTracerProvider({ spanProcessors: [watcher] });
  const model = scriptedModel(script);
  const session = await createSession({ model, tools, retry: { baseDelayMs: 1 }, ...options });
  t.after(session.close);
  const stop = await traceSession(session, { tracerProvider, ...trace });
  const named = (name) => started.filter((span) => span.name === name);
  return {
    session,
    stop,
    started,
    named,
    open: () => started.filter((span) => !span.ended).map((span) => span.name),
  };
}

/** The spans under `parent`, as nested names in the order of their start. */
function outline(spans, parent) {
  return spans
    .filter((span) => span.parentSpanContext?.spanId === parent)
    .map((span) => {
      const children = outline(spans, span.spanContext().spanId);
      return children.length > 0 ? { [span.name]: children } : span.name;
    });
}

async function untilStuck(session) {
  for await (const _ of session.events()) {
    if (
      session
        .agents()
        .map((agent) => agent.activity)
        .join() === "waiting,thinking,tool,approval"
    )
      return;
  }
}

test("a run holds its agents, and each agent its requests, tools and children", async (t) => {
  const { session, started, named, open } = await traced(t, DELEGATION);
  await session.run("SECRET question", { trace: { ...traceOf("a"), tracestate: "vendor=1" } });

  assert.deepEqual(open(), []);
  const child = {
    "invoke_agent default": ["chat scripted", "execute_tool lookup", "execute_tool broken", "chat scripted"],
  };
  const root = [
    "chat scripted",
    "execute_tool spawn_agent",
    child,
    "execute_tool wait_agent",
    "chat scripted",
  ];
  assert.deepEqual(outline(started, "a".repeat(16)), [
    { "invoke_workflow ripieno": [{ "invoke_agent root": root }] },
  ]);
  for (const span of started) {
    assert.equal(span.spanContext().traceId, "a".repeat(32));
    assert.equal(span.spanContext().traceState.get("vendor"), "1");
    assert.equal(span.kind, span.name.startsWith("chat") ? SpanKind.CLIENT : SpanKind.INTERNAL);
  }
  const {
    "gen_ai.conversation.id": id,
    "gen_ai.response.time_to_first_chunk": first,
    ...rest
  } = named("chat scripted").at(-1).attributes;
  assert.ok(id && first >= 0);
  assert.deepEqual(rest, {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "openai",
    "gen_ai.request.model": "scripted",
    "gen_ai.request.stream": true,
    "gen_ai.response.finish_reasons": ["stop"],
    "gen_ai.usage.input_tokens": 30,
    "gen_ai.usage.cache_read.input_tokens": 10,
    "gen_ai.usage.output_tokens": 5,
    "ripieno.request.attempt": 1,
    "ripieno.usage.estimated": false,
  });
  const failed = started.filter((span) => span.status.code === SpanStatusCode.ERROR);
  assert.deepEqual(
    failed.map((span) => [span.name, span.attributes["error.type"]]),
    [["execute_tool broken", "tool_error"]],
  );
});

test("content is left out unless it is asked for", async (t) => {
  const recorded = async (trace) => {
    const { session, started } = await traced(t, DELEGATION, { instructions: "SECRET instructions", trace });
    await session.run("SECRET question");
    return JSON.stringify(
      started.map(({ name, attributes, events, status }) => [name, attributes, events, status]),
    );
  };
  assert.doesNotMatch(await recorded(), /SECRET/);
  const everything = await recorded({ captureContent: true });
  for (const word of ["instructions", "question", "task", "output", "failure", "result", "answer"]) {
    assert.match(everything, new RegExp(`SECRET ${word}`));
  }
});

test("each attempt has a span, and only those that failed say so", async (t) => {
  const script = [{ text: "At last.", failFirst: [{ status: 500 }, { cutAfter: 1 }] }];
  const { session, named, open } = await traced(t, script, { trace: { providerName: "groq" } });
  await session.run("Go.");
  const fields = ["ripieno.request.attempt", "error.type", "gen_ai.provider.name"];
  assert.deepEqual(
    named("chat scripted").map((span) => fields.map((field) => span.attributes[field])),
    [
      [1, "model_error", "groq"],
      [2, "model_error", "groq"],
      [3, undefined, "groq"],
    ],
  );
  assert.equal(named("invoke_workflow ripieno")[0].status.code, SpanStatusCode.UNSET);
  assert.deepEqual(open(), []);
});

for (const ending of ["stop", "close", "suspend"]) {
  test(`${ending} ends every span, as interrupted`, async (t) => {
    const { session, started, named, open } = await traced(t, STUCK);
    const run = session.run("Go.").catch(() => {});
    await untilStuck(session);
    const count = started.length;
    assert.equal(open().length, 9);
    await session[ending]();
    await run;
    assert.deepEqual(open(), []);
    assert.equal(started.length, count);
    for (const name of [
      "invoke_workflow ripieno",
      "invoke_agent root",
      "invoke_agent default",
      "execute_tool hang",
    ]) {
      assert.equal(named(name)[0].attributes["error.type"], "interrupted", name);
    }
  });
}

test("the returned function ends the open spans and starts no more", async (t) => {
  const { session, stop, started, open } = await traced(t, STUCK);
  session.run("Go.").catch(() => {});
  await untilStuck(session);
  stop();
  assert.deepEqual(open(), []);
  const count = started.length;
  await session.stop();
  assert.equal(started.length, count);
});

test("a restored run goes on in its first trace", async (t) => {
  const script = { "/root": [{ calls: [spawn("c"), wait] }, "Done."], "/root/c": STUCK["/root/c"] };
  const store = memoryStore();
  const before = await createSession({ model: scriptedModel(script), tools, store });
  before.run("Go.", { trace: traceOf("b") }).catch(() => {});
  for await (const event of before.events()) if (event.type === "approval_requested") break;
  await before.suspend();

  const { session, started, open } = await traced(t, script, { store });
  const resumed = session.resume();
  const [{ id, agent }] = session.state().approvals;
  await session.submit({ type: "exec_approval", id, decision: "approved" }, agent);
  await resumed;

  const root = [
    { "invoke_agent default": ["execute_tool guarded", "chat scripted"] },
    "execute_tool wait_agent",
    "chat scripted",
  ];
  assert.deepEqual(outline(started, "b".repeat(16)), [
    { "invoke_workflow ripieno": [{ "invoke_agent root": root }] },
  ]);
  assert.deepEqual(open(), []);
});

test("each run and each spawn from code has its own submission's trace, and input that joins is linked", async (t) => {
  const { session, started, named } = await traced(t, { "*": [{ text: "Done.", repeat: true }] });
  await Promise.all([
    session.run("One.", { trace: traceOf("1") }),
    session.run("More.", { trace: traceOf("2") }),
  ]);
  await session.run("Unsampled.", { trace: traceOf("3", "00") });
  await (await session.spawn({ message: "Three.", trace: traceOf("4") })).result;
  await session.stop();
  await session.run("Untraced.");

  const runs = named("invoke_workflow ripieno");
  assert.deepEqual(
    runs.map((span) => span.parentSpanContext?.spanId[0]),
    ["1", "4", undefined],
  );
  assert.deepEqual(
    named("invoke_agent root")[0].links.map((link) => link.context.traceId),
    ["2".repeat(32)],
  );
  assert.deepEqual(outline(started, "4".repeat(16)), [
    { "invoke_workflow ripieno": [{ "invoke_agent default": ["chat scripted"] }] },
  ]);
});

for (const store of [undefined, memoryStore()]) {
  test(`a run with no trace joins the span that is active, ${store ? "with" : "without"} a store`, async (t) => {
    const active = new AsyncLocalStorage();
    context.setGlobalContextManager({
      active: () => active.getStore() ?? ROOT_CONTEXT,
      with: (next, run) => active.run(next, run),
      disable() {},
    });
    t.after(() => context.disable());
    const { session, named } = await traced(t, [{ text: "Done.", repeat: true }], { store });
    for (const digit of ["1", "2"]) {
      const caller = { traceId: digit.repeat(32), spanId: digit.repeat(16), traceFlags: 1 };
      await context.with(trace.setSpanContext(ROOT_CONTEXT, caller), () => session.run("Go."));
    }
    const runs = named("invoke_workflow ripieno");
    assert.deepEqual(
      runs.map((span) => span.parentSpanContext.spanId[0]),
      ["1", "2"],
    );
    assert.ok(runs[0].attributes["gen_ai.conversation.id"]);
  });
}
