import assert from "node:assert/strict";
import { createSession, RipienoError } from "ripieno";
import { scriptedModel } from "ripieno/testing";

export { gate } from "../support/model-server.mjs";

export const always = (text) => () => text;
export const call = (name, args = {}) => ({ calls: [{ name, arguments: args }] });
export const spawn = (name) => ({
  name: "spawn_agent",
  arguments: { task_name: name, message: `Do ${name}.` },
});
/** A response that sends one delta and then nothing, until it is aborted. */
export const stall = { text: "Well then", fail: { stallAfter: 1 } };
export const fanOut = {
  "/root": [{ calls: [spawn("a"), spawn("b"), { name: "wait_agent" }] }, "Got {{results.a}} {{results.b}}"],
  "/root/*": ["{{name}} is done."],
};

/** A session on a scripted model, closed after test `t`. `options.model` is added to that model. */
export async function open(t, script, options = {}) {
  const model = scriptedModel(script);
  const session = await createSession({ ...options, model: { ...model, ...options.model } });
  t.after(session.close);
  return { session, requests: model.requests };
}

/** The `RipienoError` that `action` throws or rejects with, which must have that code and match `pattern`. */
export async function failure(action, code, pattern = /./) {
  const error = await (async () => (typeof action === "function" ? action() : action))().then(
    (value) => assert.fail(`It gave ${JSON.stringify(value)}, not ${code}.`),
    (thrown) => thrown,
  );
  assert.ok(error instanceof RipienoError, error);
  assert.equal(error.code, code, error.message);
  assert.match(error.message, pattern);
  return error;
}

/** The next event of that type, from `agent` if one is given. */
export function next(session, type, agent) {
  return new Promise((resolve) => {
    const off = session.on((event) => {
      if (event.type !== type || (agent && event.agent !== agent)) return;
      off();
      resolve(event);
    });
  });
}

export function listen(session) {
  const events = [];
  session.on((event) => events.push(event));
  return events;
}

export async function collect(feed) {
  const events = [];
  for await (const event of feed) events.push(event);
  return events;
}

export const seqsOf = (events) => events.flatMap((event) => event.seq ?? []);
export const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);
/** Lets everything that is already under way, and waits for no timer, finish. */
export const settled = () => new Promise(setImmediate);
