import type { Part } from "./generated/types.ts";
import type { Schema, SchemaOutput } from "./schema.ts";

export interface ToolContext {
  /** The caller's path. */
  readonly agent: string;
  /** The model's id for the call. */
  readonly callId: string;
  /** Aborts when the call is interrupted or times out. The session does not wait for the tool. */
  readonly signal: AbortSignal;
  /** The caller is an explorer, in plan mode or reviewing: a tool that can write must not. */
  readonly readOnly: boolean;
}

/** A tool's own records in the journal. They are restored with it, and no model sees them. */
export interface ToolLog {
  /** What was written under `name`, oldest first. */
  read(name: string): unknown[];
  /** Records a JSON value in call order, and resolves once the store has it. */
  write(name: string, data: unknown, agent?: string): Promise<void>;
  /** Whether the session has ended. */
  readonly closed: boolean;
}

interface ToolOf<Args> {
  /** What it does and when to use it, for the model. */
  description: string;
  /** Returns text, `toolContent(...)` or any JSON value. What it throws becomes the call's output. */
  execute(args: Args, context: ToolContext): unknown;
  /** Whether a call waits for an `exec_approval`. */
  needsApproval?: boolean | { check(args: Args, context: ToolContext): boolean | Promise<boolean> }["check"];
  /** True: offered in plan mode, and repeated after a crash. False: withheld from `explorer`. */
  readOnly?: boolean;
  timeoutMs?: number;
  /** Runs once in `createSession`, after any restore. */
  attach?(log: ToolLog): void | Promise<void>;
}

export interface ToolOptions<S extends Schema> extends ToolOf<SchemaOutput<S, Record<string, unknown>>> {
  /** The schema of the arguments, which are checked against it. Without one the tool takes none. */
  parameters?: S;
}

export interface Tool extends ToolOf<unknown> {
  parameters?: Schema;
}

/** Defines a tool, with `execute`'s arguments typed by a Standard Schema. */
export function tool<S extends Schema>(options: ToolOptions<S>): Tool {
  return options as Tool;
}

export class ToolContent {
  readonly parts: Part[];

  constructor(parts: Part[]) {
    this.parts = parts;
  }
}

/** A tool's output that holds images. */
export function toolContent(parts: Part[]): ToolContent {
  return new ToolContent(parts);
}
