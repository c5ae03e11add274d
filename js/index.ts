export { RipienoError } from "./error.ts";
export type * from "./generated/types.ts";
export type * from "./options.ts";
export { type Replay, replay } from "./replay.ts";
export type { JsonSchema, Schema, SchemaOutput } from "./schema.ts";
export { createSession } from "./session.ts";
export type * from "./session-types.ts";
export type { Store } from "./store.ts";
export { type Tool, type ToolContext, type ToolLog, type ToolOptions, tool, toolContent } from "./tool.ts";
