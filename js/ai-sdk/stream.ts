// An AI SDK stream, as the Responses events that the session reads.
import type {
  LanguageModelV2FinishReason,
  LanguageModelV2Usage,
  LanguageModelV4FinishReason,
  LanguageModelV4StreamPart,
  LanguageModelV4Usage,
} from "@ai-sdk/provider";
import { frame, KEEP_ALIVE } from "../shared/local-endpoint.ts";
import type { Carried } from "./carried.ts";
import { streamError } from "./errors.ts";

type Block = { text: string; metadata?: Carried["metadata"] } & (
  | { type: "text" | "reasoning" }
  | { type: "call"; id: string; name: string }
  | { type: "custom"; kind: Extract<Carried, { of: "custom" }>["kind"] }
);

export function toResponsesStream(
  parts: ReadableStream<LanguageModelV4StreamPart>,
): ReadableStream<Uint8Array> {
  const reader = parts.getReader();
  const reply = new Reply();
  const encoder = new TextEncoder();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await reader.read();
      if (done) controller.close();
      else controller.enqueue(encoder.encode(reply.take(value) ?? KEEP_ALIVE));
    },
    cancel: (reason) => reader.cancel(reason),
  });
}

/** Passes deltas on at once, and holds the items until the end: their metadata can come last. */
class Reply {
  readonly #blocks: Block[] = [];
  readonly #open: Map<string, Block> = new Map();

  take(part: LanguageModelV4StreamPart): string | undefined {
    switch (part.type) {
      case "text-start":
      case "reasoning-start":
        return void this.#start(
          part.type === "text-start" ? "text" : "reasoning",
          part.id,
          part.providerMetadata,
        );
      case "text-delta":
        return this.#write("text", part, "response.output_text.delta");
      case "reasoning-delta":
        return this.#write("reasoning", part, "response.reasoning_summary_text.delta");
      case "text-end":
      case "reasoning-end":
        return note(this.#open.get(`${part.type === "text-end" ? "text" : "reasoning"} ${part.id}`), part);
      case "tool-input-start":
        if (!part.providerExecuted) this.#call(part.id, part.toolName);
        return;
      case "tool-input-delta": {
        const call = this.#open.get(`call ${part.id}`);
        if (call) call.text += part.delta;
        return;
      }
      case "tool-call": {
        if (part.providerExecuted) return;
        const call = this.#open.get(`call ${part.toolCallId}`) ?? this.#call(part.toolCallId, part.toolName);
        this.#open.delete(`call ${part.toolCallId}`);
        return note(Object.assign(call, { name: part.toolName, text: part.input }), part);
      }
      case "custom":
        this.#blocks.push({ type: "custom", kind: part.kind, text: "", metadata: part.providerMetadata });
        return;
      case "error":
        return frame({ type: "error", error: streamError(part.error) });
      case "finish":
        return this.#finish(part.finishReason, toUsage(part.usage, part.providerMetadata));
    }
  }

  #add(key: string, block: Block): Block {
    this.#blocks.push(block);
    this.#open.set(key, block);
    return block;
  }

  #start(type: "text" | "reasoning", id: string, metadata?: Carried["metadata"]): Block {
    return this.#add(`${type} ${id}`, { type, text: "", metadata });
  }

  #call(id: string, name: string): Block {
    return this.#add(`call ${id}`, { type: "call", id, name, text: "" });
  }

  #write(
    type: "text" | "reasoning",
    part: { id: string; delta: string; providerMetadata?: Carried["metadata"] },
    event: string,
  ): string | undefined {
    const block = this.#open.get(`${type} ${part.id}`) ?? this.#start(type, part.id);
    block.text += part.delta;
    note(block, part);
    return part.delta ? frame({ type: event, delta: part.delta }) : undefined;
  }

  #finish(
    reason: LanguageModelV4FinishReason | LanguageModelV2FinishReason,
    usage: object | undefined,
  ): string | undefined {
    const { unified, raw } = typeof reason === "string" ? { unified: reason, raw: reason } : reason;
    // Providers make up a finish for a stream that broke off. With no end event, the session retries.
    if (unified === "interrupted" || unified === "unknown" || (unified === "other" && raw == null)) return;
    if (unified === "error") {
      const error = { code: "server_error", message: `The model stopped with an error (${raw ?? unified}).` };
      return frame({ type: "response.failed", response: { status: "failed", error, usage } });
    }
    const cut = { length: "max_output_tokens", "content-filter": "content_filter" }[unified as string];
    const status = cut ? "incomplete" : "completed";
    const output = this.#blocks.flatMap(toItems);
    const response = { status, incomplete_details: cut && { reason: cut }, output, usage };
    return frame({ type: `response.${status}`, response });
  }
}

/** Later metadata adds to earlier, provider by provider. */
function note(block: Block | undefined, part: { providerMetadata?: Carried["metadata"] }): undefined {
  if (!block || !part.providerMetadata) return;
  const merged = { ...block.metadata };
  for (const [provider, fields] of Object.entries(part.providerMetadata)) {
    merged[provider] = { ...merged[provider], ...fields };
  }
  block.metadata = merged;
}

function reasoningItem(carried: Carried, text = ""): object {
  const summary = text ? [{ type: "summary_text", text }] : [];
  return { type: "reasoning", summary, encrypted_content: JSON.stringify(carried) };
}

function toItems(block: Block): object[] {
  const { text, metadata } = block;
  if (block.type === "reasoning") return [reasoningItem({ of: "reasoning", metadata }, text)];
  if (block.type === "custom") return [reasoningItem({ of: "custom", kind: block.kind, metadata })];
  const carrier = metadata ? [reasoningItem({ of: "next", metadata })] : [];
  if (block.type === "call") {
    return [...carrier, { type: "function_call", call_id: block.id, name: block.name, arguments: text }];
  }
  return text
    ? [...carrier, { type: "message", role: "assistant", content: [{ type: "output_text", text }] }]
    : [];
}

/** Nothing if the provider counted nothing, so that the session estimates. */
function toUsage(
  usage: LanguageModelV4Usage | LanguageModelV2Usage,
  metadata: Carried["metadata"],
): object | undefined {
  const { inputTokens, outputTokens } = usage;
  const [input, cached] =
    typeof inputTokens === "object"
      ? [inputTokens.total, inputTokens.cacheRead]
      : v2Input(usage as LanguageModelV2Usage, metadata);
  const output = typeof outputTokens === "object" ? outputTokens.total : outputTokens;
  if (input == null && output == null) return;
  return { input_tokens: input, input_tokens_details: { cached_tokens: cached }, output_tokens: output };
}

/** All input tokens, and the cached ones. In v2, Anthropic's count leaves out what its cache read or wrote. */
function v2Input(
  { inputTokens, cachedInputTokens }: LanguageModelV2Usage,
  metadata: Carried["metadata"],
): (number | undefined)[] {
  if (!metadata?.anthropic || inputTokens === undefined) return [inputTokens, cachedInputTokens];
  const written = Number(metadata.anthropic.cacheCreationInputTokens ?? 0);
  return [inputTokens + (cachedInputTokens ?? 0) + written, cachedInputTokens];
}
