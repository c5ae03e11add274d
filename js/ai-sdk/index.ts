import type { LanguageModelV4, LanguageModelV4CallOptions } from "@ai-sdk/provider";
import { RipienoError } from "../error.ts";
import type { ModelOptions } from "../options.ts";
import { refuseUnknown } from "../shared/check-options.ts";
import { eventStream, otherModel, requestBody } from "../shared/local-endpoint.ts";
import { failureResponse } from "./errors.ts";
import type { AiSdkModel } from "./model.ts";
import { type ResponsesRequest, toPrompt } from "./prompt.ts";
import { toResponsesStream } from "./stream.ts";

export type { AiSdkModel };

export interface AiSdkOptions
  extends Pick<ModelOptions, "contextWindow" | "maxOutputTokens" | "reasoningEffort" | "serviceTier"> {
  /** As in the AI SDK, such as `{ anthropic: { thinking: { type: "adaptive" } } }`. They win over Ripieno's. */
  providerOptions?: Record<string, Record<string, unknown>>;
  temperature?: number;
  topP?: number;
  topK?: number;
  seed?: number;
}

/** Makes an AI SDK language model usable as `model`, or as one of `models`. */
export function fromAiSdk(model: AiSdkModel, options: AiSdkOptions = {}): ModelOptions {
  refuseUnusable(model);
  refuseUnknown("fromAiSdk", options, {
    contextWindow: true,
    maxOutputTokens: true,
    reasoningEffort: true,
    serviceTier: true,
    providerOptions: true,
    temperature: true,
    topP: true,
    topK: true,
    seed: true,
  });
  const { providerOptions, temperature, topP, topK, seed, ...settings } = options;
  return {
    ...settings,
    api: "responses",
    name: model.modelId,
    // Never fetched. It tells providers apart, so that signatures go back only to the one that made them.
    baseUrl: `https://ai-sdk.invalid/${encodeURIComponent(model.provider)}/v1`,
    async fetch(_url, init) {
      const request = requestBody<ResponsesRequest>(init);
      if (request.model !== model.modelId) return otherModel(request.model, model.modelId);
      const call = { ...callOptions(model, request, providerOptions), temperature, topP, topK, seed };
      try {
        // The versions differ only where `toPrompt` and `toResponsesStream` allow for it.
        const { stream } = await (model as LanguageModelV4).doStream({
          ...call,
          abortSignal: init.signal ?? undefined,
        });
        return eventStream(toResponsesStream(stream));
      } catch (error) {
        return failureResponse(error);
      }
    },
  };
}

function refuseUnusable(model: AiSdkModel): void {
  if (typeof model?.doStream !== "function") {
    const message =
      'fromAiSdk takes a language model, such as openai("gpt-5.5") or gateway("openai/gpt-5.5").';
    throw new RipienoError("invalid_config", message);
  }
  if (!["v2", "v3", "v4"].includes(model.specificationVersion)) {
    const message = `fromAiSdk takes models of specification v2, v3 or v4 (AI SDK 5 to 7), not ${model.specificationVersion}.`;
    throw new RipienoError("invalid_config", message);
  }
}

function callOptions(
  model: AiSdkModel,
  request: ResponsesRequest,
  given: AiSdkOptions["providerOptions"],
): LanguageModelV4CallOptions {
  const effort = request.reasoning?.effort;
  const isEffortPortable = model.specificationVersion === "v4";
  const own = {
    ...(effort && !isEffortPortable && { reasoningEffort: effort }),
    ...(request.service_tier && { serviceTier: request.service_tier }),
    // The journal holds the transcript, so a restore must not depend on what OpenAI still stores.
    ...(model.provider === "openai.responses" && { store: false, promptCacheKey: request.prompt_cache_key }),
  };
  const [namespace = ""] = model.provider.split(".");
  const providerOptions = { ...given, [namespace]: { ...own, ...given?.[namespace] } };
  return {
    prompt: toPrompt(request, model.specificationVersion),
    maxOutputTokens: request.max_output_tokens,
    providerOptions: providerOptions as LanguageModelV4CallOptions["providerOptions"],
    ...(effort && isEffortPortable && { reasoning: effort }),
    ...(request.tools?.length && {
      toolChoice: { type: "auto" },
      tools: request.tools.map(({ name, description, parameters }) => ({
        type: "function",
        name,
        description,
        inputSchema: parameters,
      })),
    }),
  };
}
