import { signal } from "@preact/signals";
import type { Api, ModelOptions, SessionOptions } from "ripieno";
import { recall, remember } from "./storage.ts";

interface Preset {
  label: string;
  api: Api;
  baseUrl: string;
  /** A model's name, as a hint of the form that the provider expects. */
  example: string;
  note?: string;
}

const chat = (label: string, baseUrl: string, example: string, note?: string): Preset => {
  return { label, api: "chat", baseUrl, example, ...(note && { note }) };
};

export const PRESETS: Record<string, Preset> = {
  custom: chat(
    "Any compatible endpoint",
    "",
    "the model’s name",
    "The server must allow this page’s origin (CORS).",
  ),
  openai: { label: "OpenAI", api: "responses", baseUrl: "https://api.openai.com/v1", example: "gpt-5.5" },
  anthropic: {
    label: "Anthropic",
    api: "messages",
    baseUrl: "https://api.anthropic.com/v1",
    example: "claude-sonnet-4-5",
  },
  gemini: chat(
    "Google Gemini",
    "https://generativelanguage.googleapis.com/v1beta/openai",
    "gemini-2.5-flash",
  ),
  openrouter: chat("OpenRouter", "https://openrouter.ai/api/v1", "openai/gpt-5.5"),
  mistral: chat("Mistral", "https://api.mistral.ai/v1", "mistral-large-latest"),
  groq: chat("Groq", "https://api.groq.com/openai/v1", "openai/gpt-oss-120b"),
  deepseek: chat("DeepSeek", "https://api.deepseek.com/v1", "deepseek-chat"),
  ollama: chat(
    "Ollama",
    "http://localhost:11434/v1",
    "qwen3",
    "Unless this page is on localhost, add its origin to OLLAMA_ORIGINS.",
  ),
  lmstudio: chat(
    "LM Studio",
    "http://localhost:1234/v1",
    "the model’s name",
    "Turn on CORS in its server settings.",
  ),
  llamacpp: chat("llama.cpp", "http://localhost:8080/v1", "any name", "Start llama-server with --jinja."),
};

export interface ModelChoice {
  /** `scripted`, `in-page`, `remote` or a key of `PRESETS`. */
  provider: string;
  api: Api;
  /** The endpoint, the session server or the in-page model's file. */
  baseUrl: string;
  /** The model's name, or the remote session's id. */
  name: string;
  key: string;
  keepKey: boolean;
  /** Offers a small model only two agent tools and no settings. */
  small: boolean;
}

const SCRIPTED: ModelChoice = {
  provider: "scripted",
  api: "chat",
  baseUrl: "",
  name: "",
  key: "",
  keepKey: false,
  small: false,
};

/** The model that new runs use. */
export class Models {
  readonly choice = signal<ModelChoice>({ ...SCRIPTED, ...recall<ModelChoice>("model") });
  readonly inPage = signal<{ model: ModelOptions; unload(): Promise<void> } | undefined>(undefined);

  choose(choice: ModelChoice): void {
    this.choice.value = choice;
    remember("model", { ...choice, key: choice.keepKey ? choice.key : "" });
  }

  get label(): string {
    const { provider, name } = this.choice.value;
    if (provider === "in-page") return this.inPage.value ? "In-page model" : "In-page model, not loaded";
    return provider in PRESETS ? name : "No model";
  }

  /** The options that a session needs for the chosen real model. */
  options(): Pick<SessionOptions, "model" | "agentTools" | "hideSpawnSettings"> {
    const { provider, api, baseUrl, name, key, small } = this.choice.value;
    const brief = small && {
      agentTools: ["spawn_agent" as const, "wait_agent" as const],
      hideSpawnSettings: true,
    };
    if (provider === "in-page") {
      if (!this.inPage.value) throw new Error("The in-page model is not loaded. Load it in Settings.");
      return { model: this.inPage.value.model, ...brief };
    }
    if (!(provider in PRESETS))
      throw new Error("This run has no script. Pick a real model in Settings to go on with it.");
    // The key is the visitor's own, typed into this page, so no other visitor can read it.
    return {
      model: { api, name, baseUrl, apiKey: key || undefined, dangerouslyAllowBrowser: true },
      ...brief,
    };
  }
}
