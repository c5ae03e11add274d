// A Responses request from the session, as an AI SDK prompt.
import type {
  LanguageModelV4CallOptions,
  LanguageModelV4FunctionTool,
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  LanguageModelV4ToolResultOutput,
} from "@ai-sdk/provider";
import type { Carried } from "./carried.ts";
import type { Version } from "./model.ts";

type Content = string | ({ text: string } | { image_url: string })[];

type InputItem =
  | { type?: "message"; role: "user" | "assistant"; content: Content }
  | { type: "reasoning"; summary?: { text: string }[]; encrypted_content?: string }
  | { type: "function_call"; call_id: string; name: string; arguments: string }
  | { type: "function_call_output"; call_id: string; output: Content };

export interface ResponsesRequest {
  model: string;
  instructions?: string;
  input: InputItem[];
  tools?: { name: string; description: string; parameters: LanguageModelV4FunctionTool["inputSchema"] }[];
  max_output_tokens?: number;
  reasoning?: { effort?: LanguageModelV4CallOptions["reasoning"] };
  service_tier?: string;
  prompt_cache_key?: string;
}

type Turn = Exclude<LanguageModelV4Message, { role: "system" }>;

export function toPrompt(request: ResponsesRequest, version: Version): LanguageModelV4Prompt {
  const prompt: LanguageModelV4Prompt = [];
  if (request.instructions) prompt.push({ role: "system", content: request.instructions });
  const add = (turn: Turn): void => {
    const last = prompt.at(-1);
    if (last?.role === turn.role) (last.content as unknown[]).push(...turn.content);
    else prompt.push(turn);
  };
  const toolNames = new Map<string, string>();
  let metadataOfNext: Carried["metadata"];

  for (const item of request.input) {
    const providerOptions = metadataOfNext;
    metadataOfNext = undefined;
    if (item.type === "reasoning") {
      const carried = JSON.parse(item.encrypted_content ?? '{"of":"reasoning"}') as Carried;
      const { metadata } = carried;
      if (carried.of === "next") metadataOfNext = metadata;
      else if (carried.of === "custom") {
        add({
          role: "assistant",
          content: [{ type: "custom", kind: carried.kind, providerOptions: metadata }],
        });
      } else {
        const text = textOf(item.summary ?? "");
        add({ role: "assistant", content: [{ type: "reasoning", text, providerOptions: metadata }] });
      }
    } else if (item.type === "function_call") {
      toolNames.set(item.call_id, item.name);
      const call = { toolCallId: item.call_id, toolName: item.name, input: parseArguments(item.arguments) };
      add({ role: "assistant", content: [{ type: "tool-call", ...call, providerOptions }] });
    } else if (item.type === "function_call_output") {
      const call = { toolCallId: item.call_id, toolName: toolNames.get(item.call_id) ?? "" };
      add({
        role: "tool",
        content: [{ type: "tool-result", ...call, output: toOutput(item.output, version) }],
      });
    } else if (item.role === "assistant") {
      add({ role: "assistant", content: [{ type: "text", text: textOf(item.content), providerOptions }] });
    } else {
      add({ role: "user", content: toParts(item.content, USER_IMAGE[version]) });
    }
  }

  // Anthropic caches only what is marked. Other providers pass over its options.
  for (const message of [prompt[0], prompt.at(-1)]) {
    if (message) message.providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
  }
  return prompt;
}

function textOf(content: Content): string {
  return typeof content === "string"
    ? content
    : content.map((part) => ("text" in part ? part.text : "")).join("");
}

/** Providers want an object, also for a call that never ran. That call's output says what was wrong. */
function parseArguments(json: string): object {
  try {
    const value: unknown = JSON.parse(json);
    return typeof value === "object" && value !== null && !Array.isArray(value) ? value : {};
  } catch {
    return {};
  }
}

type ImagePart = (data: string, mediaType: string) => object;

const bareFile: ImagePart = (data, mediaType) => ({ type: "file", data, mediaType });
const taggedFile: ImagePart = (data, mediaType) => ({
  type: "file",
  data: { type: "data", data },
  mediaType,
});

const USER_IMAGE: Record<Version, ImagePart> = { v2: bareFile, v3: bareFile, v4: taggedFile };
const TOOL_IMAGE: Record<Version, ImagePart> = {
  v2: (data, mediaType) => ({ type: "media", data, mediaType }),
  v3: (data, mediaType) => ({ type: "image-data", data, mediaType }),
  v4: taggedFile,
};

function toParts<Part>(content: Content, image: ImagePart): Part[] {
  const parts = (typeof content === "string" ? [{ text: content }] : content).map((part) => {
    if ("text" in part) return { type: "text", text: part.text };
    const [mediaType = "", data = ""] = part.image_url.slice("data:".length).split(";base64,");
    return image(data, mediaType);
  });
  return parts as Part[];
}

function toOutput(output: Content, version: Version): LanguageModelV4ToolResultOutput {
  if (typeof output === "string") return { type: "text", value: output };
  return { type: "content", value: toParts(output, TOOL_IMAGE[version]) };
}
