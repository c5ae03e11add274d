import { instantiate } from "#glue/core";
import { load } from "#wasm/core";
import { describe, RipienoError } from "../error.ts";
import type { StoredEvent } from "../generated/types.ts";
import type { DeltaEvent } from "../session-types.ts";
import type { Order, Outcome } from "./messages.ts";

type Exports = ReturnType<typeof instantiate>;
type Output = Order | StoredEvent;

const LOAD_BATCH_CHARS = 1 << 16;
const HELD_LINES = 32;

export function unwrap<T>(outcome: Outcome<T>): T {
  if (outcome.error) throw new RipienoError(outcome.error.code, outcome.error.message);
  return outcome.ok;
}

/** The only JavaScript that runs for each line of a journal, so it is kept apart and small. */
function endOfBatch(lines: unknown[], start: number, before: number): number {
  let end = start;
  for (let chars = 0; chars < LOAD_BATCH_CHARS && end < lines.length; ) {
    const line = lines[end++];
    if (typeof line !== "string")
      throw new RipienoError("invalid_journal", `line ${before + end} is not a string`);
    chars += line.length + 1;
  }
  return end;
}

/**
 * One wasm instance, which holds one session or one replay.
 *
 * The module never calls user code. It only adds to `outputs`, which the owner drains once the call has
 * returned, so a listener or a tool is free to call back in.
 */
export class Instance {
  readonly outputs: Output[] = [];
  /** The deltas of the chunk that is being fed in. They always come before its other outputs. */
  readonly deltas: DeltaEvent[] = [];
  /** The agent whose response is being fed in, and so the writer of any delta. */
  streaming = "";
  /** Set by a trap, after which the instance's memory cannot be trusted. */
  crash: RipienoError | undefined;
  readonly wasm: Exports;
  #headFields: string[] | undefined;

  static async create(): Promise<Instance> {
    return new Instance(await load());
  }

  private constructor(module: WebAssembly.Module) {
    const { outputs, deltas } = this;
    this.wasm = instantiate(module, {
      now: (): number => Date.now(),
      batch: (json: string): void => {
        for (const output of JSON.parse(json) as Output[]) outputs.push(output);
      },
      append: (id: number, stored: number, lines: string): void => {
        outputs.push({ order: "append", id, stored, lines: lines.split("\n") });
      },
      deltas: (reasoning: boolean, text: string, ends: Uint32Array): void => {
        const type = reasoning ? "reasoning_delta" : "text_delta";
        for (let index = 0, start = 0; index < ends.length; start = ends[index++] as number) {
          deltas.push({ type, agent: this.streaming, text: text.slice(start, ends[index]) });
        }
      },
      delta: (reasoning: boolean, text: string): void => {
        deltas.push({ type: reasoning ? "reasoning_delta" : "text_delta", agent: this.streaming, text });
      },
      matches: (pattern: string, text: string): boolean => {
        // Everyday patterns such as `[\w-.]` are invalid in Unicode mode.
        for (const flags of ["u", ""]) {
          try {
            return new RegExp(pattern, flags).test(text);
          } catch {}
        }
        // A pattern in another dialect is no fault of the value.
        return true;
      },
    });
  }

  /** The response headers that the core reads. */
  get headFields(): string[] {
    this.#headFields ??= this.query<string[]>("head_fields", 0);
    return this.#headFields;
  }

  /** Notes that a call trapped, and returns the error that stands for it from now on. */
  trapped(cause: unknown): RipienoError {
    const message = `The session crashed (${describe(cause)}). Restore it from its store to go on.`;
    this.crash ??= new RipienoError("internal_agent_died", message, { cause });
    return this.crash;
  }

  call<T>(use: (wasm: Exports) => T): T {
    if (this.crash) throw this.crash;
    try {
      return use(this.wasm);
    } catch (cause) {
      throw this.trapped(cause);
    }
  }

  /** Calls an export that answers with an `Outcome` as JSON. */
  ask<T>(use: (wasm: Exports) => string): T {
    return unwrap(JSON.parse(this.call(use)) as Outcome<T>);
  }

  query<T>(what: string, seq: number, detail = "", after = 0): T {
    return this.ask((wasm) => wasm.query(what, seq, detail, after));
  }

  /** Folds a journal in, and returns how many entries it had. */
  async load(lines: Iterable<string> | AsyncIterable<string>): Promise<number> {
    if (Array.isArray(lines)) return this.#loadList(lines, 0);
    const held: string[] = [];
    let count = 0;
    const add = (line: string): void => {
      if (held.push(line) === HELD_LINES) count = this.#loadList(held.splice(0), count);
    };
    // `for await` would cost a plain generator a microtask per line.
    if (Symbol.asyncIterator in lines) for await (const line of lines) add(line);
    else for (const line of lines) add(line);
    return this.#loadList(held, count);
  }

  #loadList(lines: string[], before: number): number {
    for (let start = 0, end = 0; start < lines.length; start = end) {
      end = endOfBatch(lines, start, before);
      // The last line end is joined on too: adding it afterwards would copy the batch again.
      const batch = lines.slice(start, end).concat("");
      let text = batch.join("\n");
      // A line that brings its own end must still count as one.
      if (text.includes("\n\n")) text = batch.map((line) => line.replace(/\n$/, "")).join("\n");
      this.ask((wasm) => wasm.load(text));
    }
    return before + lines.length;
  }

  /** The journal's lines, up to the one that holds event `seq`, read a page at a time. */
  lines(seq: number): Iterable<string> {
    const page = (from: number): string => this.call((wasm) => wasm.lines(from, seq));
    return {
      *[Symbol.iterator]() {
        for (let read = 0, text = page(0); text; text = page(read)) {
          const lines = text.split("\n");
          read += lines.length;
          yield* lines;
        }
      },
    };
  }
}
