import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import type { Part } from "../generated/types.ts";
import { type ToolContent, toolContent } from "../tool.ts";

/** Providers refuse a request with any other image in it, and so would refuse every later one too. */
const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** What the model reads of a result. It throws the result of a call that failed. */
export function toOutput({ content, structuredContent, isError }: CallToolResult): string | ToolContent {
  const parts = content.map(toPart);
  // Servers should repeat structured content as text, and not all do.
  if (structuredContent !== undefined && !content.some((block) => block.type === "text")) {
    parts.unshift(text(JSON.stringify(structuredContent)));
  }
  const texts = parts.flatMap((part) => (part.type === "text" ? [part.text] : []));
  if (isError) throw new Error(texts.join("\n") || "The tool failed, and gave no reason.");
  return texts.length === parts.length ? texts.join("\n") : toolContent(parts);
}

function text(text: string): Part {
  return { type: "text", text };
}

function binary(data: string, mimeType: string | undefined, name: string): Part {
  const mediaType = mimeType?.toLowerCase().replace("image/jpg", "image/jpeg") ?? "unknown type";
  if (data && IMAGE_TYPES.includes(mediaType)) return { type: "image", data, mediaType };
  return text(`[${name} (${mediaType}) cannot be shown]`);
}

function toPart(block: ContentBlock): Part {
  switch (block.type) {
    case "text":
      return text(block.text);
    case "image":
    case "audio":
      return binary(block.data, block.mimeType, block.type);
    case "resource_link":
      return text(`[${block.name}](${block.uri}) ${block.description ?? ""}`.trimEnd());
    case "resource": {
      const { resource } = block;
      if ("text" in resource) return text(`${resource.uri}:\n${resource.text}`);
      return binary(resource.blob, resource.mimeType, resource.uri);
    }
  }
}
