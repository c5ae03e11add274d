// deepagents on LangGraph: built-in task tool, default middleware, no checkpointer.
// LangSmith tracing is opt-in; the harness also sets LANGSMITH_TRACING=false.
import { ChatOpenAI } from "@langchain/openai";
import { createDeepAgent } from "deepagents/browser";
import { tool } from "langchain";
import * as z from "zod";
import { LOOKUP, MODEL, ROOT, TASK, WORKER } from "../lib/wire.mjs";

export async function run({ baseURL, fetch, messages, inherit, lookup, onDelta }) {
  const model = new ChatOpenAI({
    model: MODEL,
    apiKey: "mock",
    useResponsesApi: true,
    zdrEnabled: true,
    configuration: { baseURL, fetch },
  });
  const tools = [
    tool(({ key }) => lookup(key), {
      name: "lookup",
      description: LOOKUP,
      schema: z.object({ key: z.string() }),
    }),
  ];
  const worker = {
    name: "worker",
    description: TASK,
    systemPrompt: WORKER,
    tools,
    ...(inherit && { mode: "fork" }),
  };
  const agent = createDeepAgent({ model, tools, systemPrompt: ROOT, subagents: [worker] });
  let state;
  for await (const [namespace, mode, data] of await agent.stream(
    { messages },
    { streamMode: ["messages", "values"], subgraphs: true },
  )) {
    if (mode === "values") {
      if (!namespace.length) state = data;
    } else if (data[0].type === "ai") {
      const { text } = data[0];
      if (text) onDelta(text);
    }
  }
  return state.messages.at(-1).text;
}
