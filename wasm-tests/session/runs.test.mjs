import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { createSession } from "ripieno";
import { memoryStore } from "ripieno/stores";
import { scriptedModel } from "ripieno/testing";
import { z } from "zod";
import { always, failure, fanOut, gate, next, open, stall } from "./support.mjs";

const even = z.object({ count: z.number().refine(async (count) => count % 2 === 0, "must be even") });
const [ODD, EVEN] = ['{"count":1}', '{"count":2}'];

test("a run gives the root's last message and the whole tree's usage", async (t) => {
  const { session } = await open(t, fanOut);
  const { run, agents } = session;
  const { text, output, usage } = await run("Go.");
  assert.deepEqual([text, output], ["Got a is done. b is done.", undefined]);
  assert.equal(
    usage.output,
    agents().reduce((sum, agent) => sum + agent.usage.output, 0),
  );
});

test("bad input is refused by name, and leaves no trace", async (t) => {
  const { session, requests } = await open(t, always("Hello."));
  const before = session.state();
  const mistakes = [
    [() => session.run(), /empty/],
    [() => session.run(" \n"), /empty/],
    [() => session.run([]), /empty/],
    [() => session.run(5), /string/],
    [() => session.run([{ type: "image", data: "AAAA" }]), /mediaType/],
    [() => session.run("Hi.", { schema: {} }), /`schema` is unknown/],
    [() => session.run("Hi.", { id: 1 }), /`id`/],
    [() => session.run("Hi.", { output: "json" }), /`output`/],
    [() => session.spawn({}), /`message`/],
    [() => session.spawn({ message: "Hi.", role: "poet" }), /poet.*explorer/],
    [() => session.submit(), /`op`/],
    [() => session.submit({ type: "hello" }), /user_input/],
    [() => session.submit({ type: "thread_settings", mode: "planning" }), /mode/],
    [() => session.submit({ type: "user_input", text: 1n }), /BigInt/],
  ];
  for (const [action, pattern] of mistakes) await failure(action, "invalid_input", pattern);
  await failure(session.run("Hi.", { output: { count: z.number() } }), "invalid_config", /z\.object/);
  await failure(session.submit({ type: "interrupt" }, "/root/nobody"), "not_found", /nobody/);
  await failure(() => session.transcript({}), "not_found");
  assert.equal(session.state(), before);
  assert.equal(requests.length, 0);
  assert.equal((await session.run("Hi.")).text, "Hello.");
});

test("input reaches the model as typed, except for half a surrogate pair", async (t) => {
  const { session, requests } = await open(t, always("Hello."));
  await session.run('\ufeff"評論"\r\n\u2028\0 🎻 \\u0041 \ud83c');
  assert.equal(requests[0].body.messages.at(-1).content, '\ufeff"評論"\r\n\u2028\0 🎻 \\u0041 \ufffd');
});

test("a run's id joins that run, or gives its result, also after a restore", async (t) => {
  const store = memoryStore();
  const { session, requests } = await open(t, ["First.", "Second."], { store });
  const [first, joined] = await Promise.all([session.run("A", { id: "a" }), session.run("A", { id: "a" })]);
  assert.deepEqual(joined, first);
  assert.equal((await session.run("B", { id: "b" })).text, "Second.");
  assert.deepEqual(await session.run("A", { id: "a" }), first);
  assert.equal(requests.length, 2);
  await session.suspend();
  const restored = await open(t, [], { store });
  assert.deepEqual(await restored.session.run("A", { id: "a" }), first);
  assert.equal((await restored.session.resume()).text, "Second.");
});

test("a zod output is transformed, also when it is read again by id or by resume", async (t) => {
  const output = z.object({ day: z.string().transform((day) => new Date(day)) });
  const { session } = await open(t, ['{"day":"2020-02-03"}']);
  const expected = { day: new Date("2020-02-03") };
  assert.deepEqual((await session.run("When?", { id: "a", output })).output, expected);
  assert.deepEqual((await session.run("When?", { id: "a", output })).output, expected);
  assert.deepEqual((await session.resume({ output })).output, expected);
});

test("an answer that fails a refinement is asked for once more, with the reason", async (t) => {
  const { session, requests } = await open(t, [ODD, EVEN, ODD, ODD, "Plain."]);
  assert.deepEqual((await session.run("Count.", { output: even })).output, { count: 2 });
  assert.match(requests[1].messages.at(-1).text, /count: must be even/);
  await failure(session.run("Count.", { output: even }), "invalid_output", /must be even/);
  assert.equal((await session.run("Chat.")).text, "Plain.");
});

test("a zod schema does not outlive its runs", async (t) => {
  const { session, requests } = await open(t, (request) => (request.input.includes("Odd") ? ODD : EVEN));
  await Promise.all([session.run("A", { output: even }), session.run("B", { output: even.refine(Boolean) })]);
  const before = requests.length;
  assert.deepEqual((await session.run("Odd", { output: { type: "object" } })).output, { count: 1 });
  assert.equal(requests.length, before + 1);
});

test("two runs that are joined each get the answer through their own schema", async (t) => {
  const { session } = await open(t, always(EVEN));
  const doubled = z.object({ count: z.number().transform((count) => count * 2) });
  const results = await Promise.all([
    session.run("A", { output: even }),
    session.run("B", { output: doubled }),
  ]);
  assert.deepEqual(
    results.map(({ output }) => output.count),
    [2, 4],
  );
});

test("a run never resolves with an answer that was held to another JSON Schema, or to none", async (t) => {
  const { session } = await open(t, always(EVEN));
  const [counted, named] = ["count", "name"].map((key) => ({ type: "object", required: [key] }));
  const running = session.run("A", { output: counted });
  await failure(session.run("B", { output: named }), "invalid_input", /another `output`/);
  assert.deepEqual((await running).output, { count: 2 });
  await session.run("C", { id: "plain" });
  await failure(session.run("C", { id: "plain", output: counted }), "invalid_input", /`output`/);
});

test("a pattern is enforced, also one that is valid only without the Unicode flag", async (t) => {
  for (const pattern of ["^\\p{N}+-\\d$", "^\\d{3}\\-\\d$", "^[\\w-.]+$"]) {
    const { session } = await open(t, ['"no match"', '"123-4"']);
    assert.equal((await session.run("Code?", { output: { type: "string", pattern } })).output, "123-4");
  }
});

test("a run that is refused does not take the schema from the one in progress", async (t) => {
  for (const output of [even, z.object({ name: z.string() })]) {
    const answer = gate();
    const { session } = await open(t, ({ step }) => (step === 0 ? answer : EVEN));
    const running = session.run("Count.", { output: even });
    await failure(session.run("", { output }), "invalid_input");
    answer.open(ODD);
    assert.deepEqual((await running).output, { count: 2 });
  }
});

test("a run that a listener starts as the last one ends keeps the same schema in force", async (t) => {
  const { session } = await open(t, [EVEN, ODD, EVEN]);
  let second;
  session.on(({ type }) => {
    if (type === "run_finished") second ??= session.run("Again.", { output: even });
  });
  await session.run("Count.", { output: even });
  assert.deepEqual((await second).output, { count: 2 });
});

test("a signal stops the whole tree, and the session goes on", async (t) => {
  const { session } = await open(t, { "/root": [fanOut["/root"][0], "Back."], "/root/*": [stall] });
  const controller = new AbortController();
  const streaming = next(session, "text_delta", "/root/b");
  const ended = failure(session.run("Go.", { signal: controller.signal }), "interrupted");
  await streaming;
  controller.abort("Too slow");
  assert.equal((await ended).cause, "Too slow");
  assert.deepEqual(
    session.agents().map(({ status }) => status),
    ["interrupted", "interrupted", "interrupted"],
  );
  assert.equal((await session.run("Still there?")).text, "Back.");
});

test("a signal that has already aborted starts nothing", async (t) => {
  const { session } = await open(t, []);
  const [before, signal] = [session.state(), AbortSignal.abort("Gone")];
  for (const promise of [
    session.run("Go.", { signal }),
    session.spawn({ message: "Go.", signal }),
    session.resume({ signal }),
  ]) {
    assert.equal((await failure(promise, "interrupted")).cause, "Gone");
  }
  assert.equal(session.state(), before);
});

test("a signal is let go of with the answer, before that is validated", async (t) => {
  const { signal } = new AbortController();
  const listening = [];
  const output = z.number().refine(() => listening.push(getEventListeners(signal, "abort").length));
  const { session } = await open(t, ["1"]);
  await session.run("Count.", { signal, output });
  await failure(session.run("Fail.", { signal }), "model_error");
  assert.deepEqual([listening.at(-1), getEventListeners(signal, "abort").length], [0, 0]);
});

test("spawn gives its result to the caller and not to the root, and queues for a slot", async (t) => {
  const { session, requests } = await open(t, ({ input }) => `Did ${input.at(-1)}`, {
    limits: { maxThreads: 1 },
  });
  const spawned = await Promise.all(["1", "2", "3"].map((message) => session.spawn({ message })));
  const results = await Promise.all(spawned.map(({ result }) => result));
  assert.deepEqual(
    results.map(({ text }) => text),
    ["Did 1", "Did 2", "Did 3"],
  );
  assert.deepEqual(
    requests.map(({ agent }) => agent),
    spawned.map(({ path }) => path),
  );
  assert.deepEqual(session.transcript(), []);
});

test("each spawned agent is held to its own schema", async (t) => {
  const { session } = await open(t, { "/root/even": [ODD, EVEN], "/root/any": [ODD] });
  const spawned = await Promise.all([
    session.spawn({ message: "Count.", key: "even", output: even }),
    session.spawn({ message: "Count.", key: "any", output: z.object({ count: z.number() }) }),
  ]);
  assert.deepEqual(
    [(await spawned[0].result).output, (await spawned[1].result).output],
    [{ count: 2 }, { count: 1 }],
  );
});

test("a key gives the same agent and result, also after a restore", async (t) => {
  const store = memoryStore();
  const task = { message: "Count.", key: "src/Ünï.ts", output: even };
  const { session } = await open(t, always(EVEN), { store });
  const [first, again] = await Promise.all([session.spawn(task), session.spawn(task)]);
  assert.deepEqual([again.path, await again.result], [first.path, await first.result]);
  await session.suspend();
  const restored = await open(t, [], { store });
  const later = await restored.session.spawn(task);
  assert.deepEqual([later.path, await later.result], [first.path, await first.result]);
  assert.equal(restored.requests.length, 0);
});

test("a spawn's signal stops that agent alone, even if it aborts before the path is known", async (t) => {
  const answer = gate();
  const { session } = await open(t, ({ agent }) => (agent === "/root/kept" ? answer : stall));
  const kept = await session.spawn({ message: "Go.", key: "kept" });
  const [early, late] = [new AbortController(), new AbortController()];
  const spawning = [early, late].map(({ signal }) => session.spawn({ message: "Go.", signal }));
  early.abort();
  const spawned = await Promise.all(spawning);
  late.abort();
  for (const { result } of spawned) await failure(result, "interrupted");
  answer.open("Still here.");
  assert.equal((await kept.result).text, "Still here.");
});

test("a spawned agent's failure rejects its result, and is no unhandled rejection if nobody asks", async (t) => {
  const { session } = await open(t, always({ fail: { status: 401, message: "Wrong key" } }));
  await session.spawn({ message: "Ignored." });
  await failure((await session.spawn({ message: "Go." })).result, "model_error", /Wrong key/);
});

test("submit takes a path or an id, and queues a message with a known id only once", async (t) => {
  const { session, requests } = await open(t, always("Yes."));
  const { path, result } = await session.spawn({ message: "Go." });
  await result;
  const finished = next(session, "run_finished");
  const op = { type: "user_input", text: "And the tests?" };
  const receipt = await session.submit(op, session.agents()[1].id, { id: "s1", clientUserMessageId: "m1" });
  await session.submit(op, path, { clientUserMessageId: "m1" });
  await finished;
  assert.deepEqual(receipt, { id: "s1" });
  assert.deepEqual([requests.length, requests[1].agent, requests[1].input], [2, path, "And the tests?"]);
});

test("a model's task names are tidied, and stay distinct", async (t) => {
  const spawns = ["Stock of nails", "stock-of-nails"].map((name) => ({
    name: "spawn_agent",
    arguments: { task_name: name, message: "Count." },
  }));
  const script = { "/root": [{ calls: [...spawns, { name: "wait_agent" }] }, "Done."], "/root/*": ["7"] };
  const session = await createSession({ model: scriptedModel(script) });
  t.after(session.close);
  await session.run("Go.");
  const paths = session.agents().map(({ path }) => path);
  assert.deepEqual(paths, ["/root", "/root/stock_of_nails", "/root/stock_of_nails_2"]);
});
