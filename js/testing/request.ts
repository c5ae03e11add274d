import type { Status } from "../generated/types.ts";
import type { RequestOrigin } from "../options.ts";

export interface ScriptedMessage {
  role: "user" | "assistant" | "tool";
  text: string;
  /** What an assistant message called. `arguments` is parsed, unless it is not JSON. */
  calls?: { name: string; arguments: unknown }[];
  /** The tool whose output this is. */
  tool?: string;
}

/** A request, as a script reads it. */
export interface ScriptedRequest extends RequestOrigin {
  model: string;
  /** The system prompt. */
  instructions: string;
  /** The names of the tools on offer. */
  tools: string[];
  messages: ScriptedMessage[];
  /** The last user message that is not a sub-agent's result: the prompt, the task or a message. */
  input: string;
  /** Every tool output in the transcript, oldest first. */
  outputs: string[];
  /** Each sub-agent's latest result by path, from waits and notifications. A failure reads `errored: ...`. */
  results: Record<string, string>;
  /** The Chat Completions request itself. */
  body: Record<string, unknown>;
}

interface ChatMessage {
  role: "system" | "developer" | "user" | "assistant" | "tool";
  content?: string | { text?: string }[] | null;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

type ChatBody = { model: string; messages: ChatMessage[]; tools?: { function: { name: string } }[] };

const NOTIFICATION = /^<subagent_notification>\n(.*)\n<\/subagent_notification>$/gm;

const MESSAGE = /^<agent_message>\n(.*)\n<\/agent_message>$/gm;

/** What a user message says, without sub-agents' results and the wrapping of agents' messages. */
export function spoken(text: string): string {
  const unwrap = (whole: string, json: string): string =>
    (parsed(json) as { message?: string })?.message ?? whole;
  return text.replace(NOTIFICATION, "").replace(MESSAGE, unwrap).trim();
}

/** The value that `text` holds as JSON, or else `text`. */
export function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function textOf({ content }: ChatMessage): string {
  return Array.isArray(content) ? content.flatMap((part) => part.text ?? []).join("\n") : (content ?? "");
}

function statusesIn({ role, tool, text }: ScriptedMessage): [string, Status][] {
  if (tool === "wait_agent")
    return Object.entries((parsed(text) as { status?: Record<string, Status> })?.status ?? {});
  if (role !== "user") return [];
  return [...text.matchAll(NOTIFICATION)].flatMap(([, json = ""]) => {
    const { agent_path, status } = (parsed(json) ?? {}) as { agent_path?: string; status?: Status };
    return agent_path && status ? [[agent_path, status]] : [];
  });
}

function wordsFor(status: Status): string {
  if (typeof status === "string") return status;
  return "errored" in status ? `errored: ${status.errored}` : (status.completed ?? "");
}

export function readRequest(json: string, origin: RequestOrigin): ScriptedRequest {
  const body = JSON.parse(json) as ChatBody;
  const request: ScriptedRequest = {
    ...origin,
    model: body.model,
    instructions: "",
    tools: body.tools?.map((tool) => tool.function.name) ?? [],
    messages: [],
    input: "",
    outputs: [],
    results: {},
    body,
  };
  const toolOfCall = new Map<string | undefined, string>();
  for (const sent of body.messages) {
    const text = textOf(sent);
    if (sent.role === "system" || sent.role === "developer") {
      request.instructions += text;
      continue;
    }
    const message: ScriptedMessage = { role: sent.role, text };
    for (const { id, function: called } of sent.tool_calls ?? []) {
      toolOfCall.set(id, called.name);
      message.calls ??= [];
      message.calls.push({ name: called.name, arguments: parsed(called.arguments) });
    }
    if (sent.role === "tool") {
      message.tool = toolOfCall.get(sent.tool_call_id) ?? "";
      request.outputs.push(text);
    }
    if (sent.role === "user") request.input = spoken(text) || request.input;
    for (const [path, status] of statusesIn(message)) request.results[path] = wordsFor(status);
    request.messages.push(message);
  }
  return request;
}
