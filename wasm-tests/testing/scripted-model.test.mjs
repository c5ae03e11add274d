import assert from "node:assert/strict";
import { test } from "node:test";
import { createSession, tool } from "ripieno";
import { memoryStore } from "ripieno/stores";
import { scriptedModel } from "ripieno/testing";

const spawn = (name) => ({ name: "spawn_agent", arguments: { task_name: name, message: `Do ${name}.` } });
const wait = { name: "wait_agent" };
const answering = (output) => ({ look: tool({ description: "Looks.", execute: () => output }) });

async function start(t, script, { scripted, ...options } = {}) {
  const model = scriptedModel(script, scripted);
  const session = await createSession({ model, retry: { baseDelayMs: 1 }, ...options });
  t.after(() => session.close());
  const events = [];
  session.on((event) => events.push(event));
  return { model, session, of: (type) => events.filter((event) => event.type === type) };
}

const next = (session, type) =>
  new Promise((resolve) => session.on((event) => event.type === type && resolve(event)));

function post(model, signal, attempt = 1) {
  const body = new TextEncoder().encode(JSON.stringify({ model: "m", messages: [] }));
  return model.fetch("", { body, signal }, { agent: "/root", step: 0, attempt, compaction: false });
}

test("an answer is built from what the children's tools returned", async (t) => {
  const look = tool({
    description: "Looks.",
    parameters: { type: "object" },
    execute: ({ at }) => ({ size: at.length }),
  });
  const script = {
    "/root": [
      { calls: [spawn("ab"), spawn("cdef"), wait] },
      "{{outputs.0.nickname}}: {{results.ab}}, {{results.cdef}}",
    ],
    "/root/*": [{ calls: [{ name: "look", arguments: { at: "{{name}}" } }] }, "size {{output.size}}"],
  };
  const { session } = await start(t, script, { tools: { look } });
  const { text } = await session.run("Go.");
  assert.equal(text, `${session.agents()[1].nickname}: size 2, size 4`);
});

test("a result that arrives as a notification is in `results`, and is not the `input`", async (t) => {
  let release;
  const gate = new Promise((resolve) => {
    release = resolve;
  });
  const { session } = await start(t, async ({ agent, step, results, input }) => {
    if (agent !== "/root") return gate.then(() => "late </subagent_notification>");
    return [{ calls: [spawn("a")] }, "Started."][step] ?? `${input} ${results["/root/a"]}`;
  });
  next(session, "turn_completed").then(release);
  assert.equal((await session.run("Go.")).text, "Go. late </subagent_notification>");
});

test("an exact path wins over a pattern, and one star stays at its depth", async (t) => {
  const script = {
    "/root/*": [{ calls: [spawn("deep"), wait] }, "{{results}}"],
    "/root/**": ["deep"],
    "/root/b": ["exact"],
    "/root": [{ calls: [spawn("a"), spawn("b"), wait] }, "{{results.a}} {{results.b}}"],
  };
  const { session } = await start(t, script, { limits: { maxDepth: 2 } });
  assert.equal((await session.run("Go.")).text, "deep exact");
});

test("text streams a word at a time, or in the deltas given", async (t) => {
  const { session, of } = await start(t, [{ reasoning: ["h", "m"], text: "One  two\n\n🎻 three" }]);
  await session.run("Go.");
  assert.deepEqual(
    of("text_delta").map(({ text }) => text),
    ["One  ", "two\n\n", "🎻 ", "three"],
  );
  assert.deepEqual(
    of("reasoning_delta").map(({ text }) => text),
    ["h", "m"],
  );
});

test("tokens are estimates unless the step gives its usage", async (t) => {
  const usage = { input: 70, cachedInput: 20, output: 5 };
  const { session, of } = await start(t, ["a", { text: "b", usage }]);
  await session.run("One.");
  assert.deepEqual((await session.run("Two.")).usage, usage);
  assert.deepEqual(
    of("request_finished").map(({ estimated }) => estimated),
    [true, false],
  );
});

test("filters work line by line, and an output is never read as a template", async (t) => {
  const cases = {
    "{{output | count}}": "3",
    "{{output | with c: | cite}}": "`$&` (c:12)",
    "{{output | first}}": "a: `x`",
    "{{output | last 2 | after : | trim | join}}": "{{agent}}, 12: $&",
    "{{output | with a: | code | list}}": "- `` a: `x` ``",
    "{{output | with zzz | or none}} {{results.nobody | or nobody}}": "none nobody",
    "\\{{agent}} {{agent}} {{model}} {{input}}": "{{agent}} /root scripted Go.",
  };
  for (const [template, expected] of Object.entries(cases)) {
    const tools = answering("a: `x`\r\n\r\nb: {{agent}}\nc:12: $&\n");
    const { session } = await start(t, [{ calls: [{ name: "look" }] }, template], { tools });
    assert.equal((await session.run("Go.")).text, expected);
  }
});

test("faults strike the first attempts, and the same step then succeeds", async (t) => {
  const failFirst = [{ cutAfter: 1 }, { status: 503 }];
  const { session, model, of } = await start(t, [{ text: "Whole answer.", failFirst }]);
  assert.equal((await session.run("Go.")).text, "Whole answer.");
  assert.deepEqual(
    model.requests.map(({ step, attempt }) => [step, attempt]),
    [
      [0, 1],
      [0, 2],
      [0, 3],
    ],
  );
  assert.deepEqual(
    of("text_delta").map(({ text }) => text),
    ["Whole ", "Whole ", "answer."],
  );
});

test("the session waits as long as a scripted Retry-After says", async (t) => {
  const { session } = await start(t, [{ fail: { status: 429, retryAfter: 7 } }]);
  session.run("Go.").catch(() => {});
  assert.ok((await next(session, "retrying")).delayMs >= 7000);
});

test("a mistake in the script fails the run at once, and says what it is", async (t) => {
  const cases = [
    [[{ calls: [{ name: "look" }] }], /ran out: \/root needs step 2 and has 1/],
    [{ "/root/*": ["a"] }, /no steps for \/root\./],
    [["{{results.a}}"], /uses \{\{results\.a\}\}, which \/root does not have at step 1/],
    [() => assert.fail("my own check"), /my own check/],
    [() => undefined, /step must be a string or an object/],
  ];
  for (const [script, message] of cases) {
    const { session, of } = await start(t, script, { tools: answering("") });
    await assert.rejects(session.run("Go."), { code: "model_error", message });
    assert.deepEqual(of("retrying"), []);
  }
});

test("a malformed script is refused with the place of the mistake", () => {
  const cases = [
    [[{ txt: "a" }], /script\["\/root"\]\[0\] has the unknown key `txt`/],
    [{ root: [] }, /script\["root"\] must be a path/],
    [[{ calls: [{}] }], /calls\[0\] needs `name`/],
    [[{ fail: { status: 200 } }], /fail\.status must be an HTTP status/],
    [["a", "{{outptu}}"], /\[1\] has the unknown template value `outptu`/],
    [["{{output | constructor}}"], /unknown template filter `constructor`/],
    [[{ repeat: true }, "a"], /must be the last step/],
    [null, /script must be/],
  ];
  for (const [script, message] of cases)
    assert.throws(() => scriptedModel(script), { code: "invalid_config", message });
  assert.throws(() => scriptedModel([], { delay: 1 }), /options has the unknown key `delay`/);
});

test("a restored session goes on at the next step, and a compaction uses none", async (t) => {
  const store = memoryStore();
  const script = ["first", "second: {{heard | with gist | count}}", { text: "again", repeat: true }];
  const before = await start(t, script, { store, scripted: { summary: "the gist" } });
  await before.session.run("One.");
  await Promise.all([next(before.session, "compacted"), before.session.submit({ type: "compact" })]);
  await before.session.suspend();
  const { session } = await start(t, script, { store });
  const texts = [];
  for (const input of ["Two.", "Three.", "Four."]) texts.push((await session.run(input)).text);
  assert.deepEqual(texts, ["second: 1", "again", "again"]);
});

test("an abort ends the first wait, a paced stream and a stalled one", async () => {
  const reason = new Error("enough");
  for (const step of [{ delayMs: 1e7 }, { deltaMs: 1e7 }, { fail: { stallAfter: 1 } }]) {
    const controller = new AbortController();
    const reading = post(scriptedModel([{ text: "a b c", ...step }]), controller.signal).then((response) =>
      response.text(),
    );
    await new Promise(setImmediate);
    controller.abort(reason);
    await assert.rejects(reading, reason);
  }
  await assert.rejects(post(scriptedModel(["a"]), AbortSignal.abort(reason)), reason);
});

test("`speed` divides the waits", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  let isAnswered = false;
  post(scriptedModel(["a"], { delayMs: 1000, speed: 4 })).then(() => {
    isAnswered = true;
  });
  const after = async (ms) => {
    t.mock.timers.tick(ms);
    await new Promise(setImmediate);
    return isAnswered;
  };
  assert.deepEqual([await after(0), await after(249), await after(1)], [false, false, true]);
});
