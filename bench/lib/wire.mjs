// Names and prompts shared by all adapters, and the request body shared by the two floors.
export const MODEL = "gpt-4.1"; // 1M-token window, so no peer starts compacting in long-1000
export const ROOT = "You are an orchestrator. Delegate with the task tool.";
export const WORKER = "You are a worker. Use lookup, then answer.";
export const LOOKUP = "Look up a key.";
export const TASK = "Run a sub-agent.";

function fn(name, description, required) {
  const properties = Object.fromEntries(required.map((key) => [key, { type: "string" }]));
  return {
    type: "function",
    name,
    description,
    strict: true,
    parameters: { type: "object", properties, required, additionalProperties: false },
  };
}
const lookup = /* @__PURE__ */ fn("lookup", LOOKUP, ["key"]);
const task = /* @__PURE__ */ fn("task", TASK, ["description", "subagent_type"]);

export const bodyFor = (sub, input) =>
  JSON.stringify({
    model: MODEL,
    stream: true,
    store: false,
    instructions: sub ? WORKER : ROOT,
    tools: sub ? [lookup] : [lookup, task],
    input,
  });
