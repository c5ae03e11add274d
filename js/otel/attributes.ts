// Ripieno's values under the names of the GenAI semantic conventions.
import type { Attributes } from "@opentelemetry/api";
import type { Item, Profile, Usage } from "../generated/types.ts";

export function usageAttributes(usage: Usage): Attributes {
  return {
    "gen_ai.usage.input_tokens": usage.input,
    "gen_ai.usage.cache_read.input_tokens": usage.cachedInput,
    "gen_ai.usage.output_tokens": usage.output,
  };
}

export function requestAttributes(profile: Profile, providerName: string | undefined): Attributes {
  return {
    "gen_ai.provider.name": providerName ?? (profile.api === "messages" ? "anthropic" : "openai"),
    "gen_ai.request.model": profile.model,
    "gen_ai.request.max_tokens": profile.maxOutputTokens ?? undefined,
    "gen_ai.request.stream": true,
  };
}

export function finishReason(items: Item[]): string {
  const calls = items.filter((item) => item.type === "tool_call");
  if (calls.some((call) => call.failed)) return "length";
  return calls.length > 0 ? "tool_call" : "stop";
}

export function systemInstructions(profile: Profile): string {
  return JSON.stringify([{ type: "text", content: profile.instructions }]);
}

export function inputMessages(item: Item): string {
  return JSON.stringify([{ role: "user", parts: toParts(item) }]);
}

export function outputMessages(items: Item[]): string {
  return JSON.stringify([
    { role: "assistant", parts: items.flatMap(toParts), finish_reason: finishReason(items) },
  ]);
}

/** Images and providers' opaque state are left out. */
function toParts({ type, text, callId, name }: Item): object[] {
  if (type === "tool_call") return [{ type, id: callId, name, arguments: text }];
  return text ? [{ type: type === "reasoning" ? type : "text", content: text }] : [];
}
