export type Version = "v2" | "v3" | "v4";

/** A language model from a provider for AI SDK 5, 6 or 7. */
export interface AiSdkModel {
  readonly specificationVersion: Version;
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<unknown>;
}
