import type { TracerProvider } from "@opentelemetry/api";

export interface TraceOptions {
  /** Default: the global one. */
  tracerProvider?: TracerProvider;
  /** Records prompts, answers, tools' arguments and results, and error messages. Default false. */
  captureContent?: boolean;
  /** `gen_ai.provider.name`, or a function of the model's name. Default: the maker of the wire format. */
  providerName?: string | ((model: string) => string);
}
