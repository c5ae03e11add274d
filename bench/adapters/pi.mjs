// pi-agent-core has no sub-agent primitive: the task tool starts a second Agent.
import { Agent } from "@earendil-works/pi-agent-core";
import { streamSimple } from "@earendil-works/pi-ai/api/openai-responses";
import { obj, str } from "@earendil-works/pi-schema";
import { LOOKUP, MODEL, ROOT, TASK, WORKER } from "../lib/wire.mjs";

export async function run({ baseURL, fetch, messages, inherit, lookup, onDelta }) {
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const model = {
    id: MODEL,
    name: MODEL,
    api: "openai-responses",
    provider: "openai",
    baseUrl: baseURL,
    reasoning: false,
    input: ["text"],
    cost,
    contextWindow: 1_047_576,
    maxTokens: 32_768,
  };
  const streamFn = (m, context, options) => streamSimple(m, context, { ...options, apiKey: "mock", fetch });
  const result = (text) => ({ content: [{ type: "text", text }], details: {} });
  const history = messages.slice(0, -1).map(({ role, content }) =>
    role === "user"
      ? { role, content, timestamp: 0 }
      : {
          role,
          content: [{ type: "text", text: content }],
          api: model.api,
          provider: model.provider,
          model: MODEL,
          usage: { ...cost, totalTokens: 0, cost: { ...cost, total: 0 } },
          stopReason: "stop",
          timestamp: 0,
        },
  );

  async function ask(systemPrompt, tools, messages, prompt) {
    const agent = new Agent({ initialState: { systemPrompt, model, tools, messages }, streamFn });
    agent.subscribe((event) => {
      if (event.type === "message_update" && event.assistantMessageEvent.type === "text_delta")
        onDelta(event.assistantMessageEvent.delta);
    });
    await agent.prompt(prompt);
    if (agent.state.errorMessage) throw new Error(agent.state.errorMessage);
    return agent.state.messages.at(-1).content[0].text;
  }
  const lookupTool = {
    name: "lookup",
    label: "lookup",
    description: LOOKUP,
    parameters: obj({ key: str() }),
    execute: async (_id, { key }) => result(await lookup(key)),
  };
  const taskTool = {
    name: "task",
    label: "task",
    description: TASK,
    parameters: obj({ description: str(), subagent_type: str() }),
    execute: async (_id, { description }) =>
      result(await ask(WORKER, [lookupTool], inherit ? history : [], description)),
  };
  return ask(ROOT, [lookupTool, taskTool], history, messages.at(-1).content);
}
