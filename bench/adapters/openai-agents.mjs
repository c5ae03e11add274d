// @openai/agents, agents-as-tools; onStream turns streaming on in the sub-agent.
import {
  Agent,
  assistant,
  OpenAIResponsesModel,
  Runner,
  setTraceProcessors,
  setTracingDisabled,
  tool,
  user,
} from "@openai/agents";
import OpenAI from "openai";
import * as z from "zod";
import { LOOKUP, MODEL, ROOT, TASK, WORKER } from "../lib/wire.mjs";

setTracingDisabled(true);
setTraceProcessors([]);

export async function run({ baseURL, fetch, messages, inherit, lookup, onDelta }) {
  const model = new OpenAIResponsesModel(
    new OpenAI({ baseURL, fetch, apiKey: "mock", dangerouslyAllowBrowser: true }),
    MODEL,
  );
  const common = { model, modelSettings: { store: false } };
  const input = messages.map(({ role, content }) => (role === "user" ? user : assistant)(content));
  const onEvent = (event) => {
    if (event.type === "raw_model_stream_event" && event.data.type === "output_text_delta")
      onDelta(event.data.delta);
  };
  const lookupTool = tool({
    name: "lookup",
    description: LOOKUP,
    parameters: z.object({ key: z.string() }),
    execute: ({ key }) => lookup(key),
  });
  const taskTool = new Agent({ ...common, name: "worker", instructions: WORKER, tools: [lookupTool] }).asTool(
    {
      toolName: "task",
      toolDescription: TASK,
      parameters: z.object({ description: z.string(), subagent_type: z.string() }),
      inputBuilder: ({ params }) => (inherit ? [...input, user(params.description)] : params.description),
      runConfig: { tracingDisabled: true },
      onStream: ({ event }) => onEvent(event),
    },
  );
  const root = new Agent({ ...common, name: "root", instructions: ROOT, tools: [lookupTool, taskTool] });
  const result = await new Runner({ tracingDisabled: true }).run(root, input, {
    stream: true,
    maxTurns: 10_000,
  });
  for await (const event of result) onEvent(event);
  await result.completed;
  return result.finalOutput;
}
