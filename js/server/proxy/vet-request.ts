// What the model proxy lets through: what Ripieno sends, and sampling settings. Anything else could reach
// the provider's own tools, a dearer tier, another model, or the files and responses that the account holds.
import type { Api } from "../../generated/types.ts";
import { isObject, type JsonObject, parseObject } from "../http/body.ts";
import { badRequest, forbidden } from "../http/replies.ts";

const COMMON = "model stream tools tool_choice temperature top_p service_tier cache_control";
const FIELDS: Record<Api, string> = {
  responses:
    "input instructions max_output_tokens reasoning include store prompt_cache_key text parallel_tool_calls",
  chat: "messages max_tokens max_completion_tokens reasoning_effort stream_options prompt_cache_key response_format parallel_tool_calls stop seed",
  messages: "messages system max_tokens thinking output_config stop_sequences top_k",
};
const BLOCKS =
  "message reasoning function_call function_call_output input_text output_text reasoning_text refusal input_image text image image_url thinking redacted_thinking tool_use tool_result";
/** Anthropic's least `budget_tokens`. */
const MIN_THINKING = 1024;

export interface Policy {
  api: Api;
  models: string[];
  serviceTiers: string[];
  maxOutputTokens: number;
  /** OpenAI's newer models refuse `max_tokens`, and many other servers ignore its successor. */
  isOpenAi: boolean;
}

const quote = (value: unknown): string => String(JSON.stringify(value)).slice(0, 80);

function isInline(block: JsonObject): boolean {
  if (block.type === "image") return isObject(block.source) && block.source.type === "base64";
  if (block.type !== "input_image" && block.type !== "image_url") return true;
  const url = isObject(block.image_url) ? block.image_url.url : block.image_url;
  return typeof url === "string" && url.startsWith("data:") && !block.file_id;
}

function checkContent(blocks: unknown, kinds: unknown[]): void {
  if (!Array.isArray(blocks)) return;
  for (const block of blocks as unknown[]) {
    if (!isObject(block)) throw badRequest("Each message, and each part of one, must be an object.");
    const isKnown = block.type === undefined ? typeof block.role === "string" : kinds.includes(block.type);
    if (!isKnown) throw forbidden(`The proxy does not pass content of the type ${quote(block.type)}.`);
    if (!isInline(block)) throw forbidden("The proxy passes only images that are inline.");
    checkContent(block.content, kinds);
    checkContent(block.output, kinds);
  }
}

function capOutput(body: JsonObject, { api, maxOutputTokens, isOpenAi }: Policy): void {
  const asked = body.max_output_tokens ?? body.max_completion_tokens ?? body.max_tokens;
  // Some servers read 0 or -1 as "no limit".
  const cap =
    typeof asked === "number" && asked >= 1 ? Math.min(Math.floor(asked), maxOutputTokens) : maxOutputTokens;
  delete body.max_tokens;
  delete body.max_completion_tokens;
  const isNewer = api === "chat" && (isOpenAi || /^(gpt-(?!oss)|o\d)/i.test(String(body.model)));
  body[api === "responses" ? "max_output_tokens" : isNewer ? "max_completion_tokens" : "max_tokens"] = cap;

  const { thinking } = body;
  if (!isObject(thinking) || !(Number(thinking.budget_tokens) >= cap)) return;
  if (cap > MIN_THINKING) thinking.budget_tokens = Math.max(MIN_THINKING, Math.floor(cap / 2));
  else delete body.thinking;
}

/** The body to send upstream. It is written anew, so the provider reads exactly what was checked. */
export function vetRequest(text: string, policy: Policy): string {
  const { api, models, serviceTiers } = policy;
  const body = parseObject(text, `${COMMON} ${FIELDS[api]}`.split(" "));
  if (!models.includes(body.model as string)) {
    throw forbidden(`The proxy does not offer the model ${quote(body.model)}. It has ${models.join(", ")}.`);
  }
  if (body.service_tier != null && !serviceTiers.includes(body.service_tier as string)) {
    throw forbidden(`The proxy does not offer the service tier ${quote(body.service_tier)}.`);
  }
  const { tools = [] } = body;
  const kinds: unknown[] = api === "messages" ? [undefined, "custom"] : ["function"];
  if (!Array.isArray(tools) || !tools.every((tool) => isObject(tool) && kinds.includes(tool.type))) {
    throw forbidden("The proxy passes only function tools.");
  }
  checkContent(body.input ?? body.messages, BLOCKS.split(" "));
  capOutput(body, policy);
  if (api === "responses") body.store = false;
  return JSON.stringify(body);
}
