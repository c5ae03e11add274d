// Vercel AI SDK, ToolLoopAgent with a sub-agent as a tool. Deltas go straight to the callback: the
// docs' readUIMessageStream pattern and `await result.text` both add another pass over the stream.
import { createOpenAI } from "@ai-sdk/openai";
import { stepCountIs, ToolLoopAgent, tool } from "ai";
import * as z from "zod";
import { LOOKUP, MODEL, ROOT, TASK, WORKER } from "../lib/wire.mjs";

export async function run({ baseURL, fetch, messages, inherit, lookup, onDelta }) {
  const common = {
    model: createOpenAI({ baseURL, fetch, apiKey: "mock" }).responses(MODEL),
    providerOptions: { openai: { store: false } },
    stopWhen: stepCountIs(10_000),
    telemetry: { isEnabled: false },
    include: { requestBody: false, requestMessages: false, responseBody: false },
  };
  async function ask(agent, options) {
    let text = "";
    for await (const part of (await agent.stream(options)).stream) {
      if (part.type === "text-delta") {
        onDelta(part.text);
        text += part.text;
      } else if (part.type === "start-step") text = "";
      else if (part.type === "error") throw part.error;
    }
    return text;
  }
  const lookupTool = tool({
    description: LOOKUP,
    inputSchema: z.object({ key: z.string() }),
    execute: ({ key }) => lookup(key),
  });
  const worker = new ToolLoopAgent({ ...common, instructions: WORKER, tools: { lookup: lookupTool } });
  const taskTool = tool({
    description: TASK,
    inputSchema: z.object({ description: z.string(), subagent_type: z.string() }),
    execute: ({ description }, { messages, abortSignal }) =>
      ask(worker, {
        messages: [...(inherit ? messages : []), { role: "user", content: description }],
        abortSignal,
      }),
  });
  return ask(
    new ToolLoopAgent({ ...common, instructions: ROOT, tools: { lookup: lookupTool, task: taskTool } }),
    { messages },
  );
}
