// Any part of a reply may have provider metadata that must go back with it: Anthropic signs reasoning,
// Gemini signs tool calls. The session keeps only a reasoning item's `encrypted_content`, so the metadata
// travels there, as JSON.
import type { LanguageModelV4CustomPart, SharedV4ProviderMetadata } from "@ai-sdk/provider";

export type Carried =
  /** Of the reasoning item that holds it, or of the text or tool call that follows that item. */
  | { of: "reasoning" | "next"; metadata?: SharedV4ProviderMetadata }
  /** A provider's own part, which is nothing but metadata. */
  | { of: "custom"; kind: LanguageModelV4CustomPart["kind"]; metadata?: SharedV4ProviderMetadata };
