// Streams that someone else wrote: aimock renders each format itself. The answers are scripted.
import assert from "node:assert/strict";
import { test } from "node:test";
import { LLMock } from "@copilotkit/aimock";
import { APIS } from "../support/model-server.mjs";
import { lookup, open } from "./support.mjs";

const FRUITS = ["apples", "pears", "plums"];
const call = (name, input) => ({ name, arguments: JSON.stringify(input) });

/** aimock gives every format's request in Chat's shape. */
function script({ messages }) {
  const said = (role) => JSON.stringify(messages.filter((message) => message.role === role));
  const fruit = said("user").match(/Count the (\w+)/)?.[1];
  const hasOutput = messages.some((message) => message.role === "tool");
  if (fruit) {
    if (!hasOutput) return { toolCalls: [call("lookup", { key: fruit })] };
    return { content: `Found «${said("tool").match(/value of \w+/)}» 🍎` };
  }
  if (hasOutput) return { content: said("tool").match(/«.*?»/g).sort().join(" ") };
  const spawns = FRUITS.map((name) =>
    call("spawn_agent", { task_name: name, message: `Count the ${name}.` }),
  );
  return {
    content: "Delegating.",
    reasoning: "Three counts.",
    toolCalls: [...spawns, call("wait_agent", {})],
  };
}

for (const api of APIS) {
  test(`${api}: a fan-out against aimock gathers every result, after a 429`, async (t) => {
    const mock = new LLMock({ host: "127.0.0.1", port: 0, chunkSize: 7 });
    mock.on({ predicate: () => true }, script);
    await mock.start();
    t.after(() => mock.stop());
    mock.nextRequestError(429, { type: "rate_limit_error", message: "Slow down" });

    const keys = [];
    const session = await open(t, {
      model: { api, name: "scripted", baseUrl: `${mock.url}/v1`, apiKey: "test" },
      tools: { lookup: lookup(keys) },
    });
    const events = [];
    session.on((event) => events.push(event));
    const { text } = await session.run("Have an agent count each fruit.");

    assert.equal(text, FRUITS.map((name) => `«value of ${name}»`).join(" "));
    assert.deepEqual(keys.sort(), FRUITS);
    const shown = (type, agent) =>
      events.flatMap((event) => (event.type === type && event.agent === agent ? event.text : [])).join("");
    assert.equal(shown("text_delta", "/root/pears"), "Found «value of pears» 🍎");
    assert.equal(shown("text_delta", "/root"), `Delegating.${text}`);
    assert.equal(shown("reasoning_delta", "/root"), "Three counts.");
    assert.equal(events.filter((event) => event.type === "retrying").length, 1);
  });
}
