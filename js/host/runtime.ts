import { type Instance, unwrap } from "../core/instance.ts";
import { contentJson } from "../core/json.ts";
import { type Listener, Listeners } from "../core/listeners.ts";
import { DONE, FAILED, type Order, type Outcome, type Signal } from "../core/messages.ts";
import { describe, RipienoError } from "../error.ts";
import type { StoredEvent } from "../generated/types.ts";
import type { SessionOptions } from "../options.ts";
import { type StandardSchema, validate } from "../schema.ts";
import type { DeltaEvent } from "../session-types.ts";
import { admit } from "./admit.ts";
import { fetchModel } from "./fetch.ts";
import type { Orders } from "./orders.ts";
import { runTool } from "./tools.ts";

/** A longer delay overflows, and fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Carries out a session's orders, and hands its events to listeners: in order, and never nested. */
export class Runtime implements Orders {
  readonly instance: Instance;
  readonly options: SessionOptions;
  readonly maxSessionBytes: number;
  readonly cancels: Map<number, { abort(): void }> = new Map();
  /** The Standard Schema of each agent's output, which only its own library can check in full. */
  readonly outputSchemas: Map<string, StandardSchema> = new Map();
  readonly endListeners: Set<() => void> = new Set();
  ended = false;
  /** The last stored event that a new listener will not get. */
  emitted = 0;
  readonly #listeners: Listeners = new Listeners((hasAny) => this.#observe(hasAny));
  readonly #replies: Map<number, (outcome: Outcome<unknown>) => void> = new Map();
  #lastCommand = 0;
  #draining = false;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #storeFailure: RipienoError | undefined;

  constructor(instance: Instance, options: SessionOptions, maxSessionBytes: number) {
    this.instance = instance;
    this.options = options;
    this.maxSessionBytes = maxSessionBytes;
  }

  get failure(): RipienoError | undefined {
    return this.instance.crash ?? this.#storeFailure;
  }

  stored(after: number, upTo: number): StoredEvent[] {
    return this.instance.query("events", upTo, "", after);
  }

  listen(listener: Listener): () => void {
    return this.#listeners.add(listener);
  }

  #observe(hasListeners: boolean): void {
    if (this.instance.crash) return;
    // With nobody listening, the core does not write events out.
    const skipped = this.instance.call((wasm) => wasm.observe(hasListeners));
    this.emitted = Math.max(this.emitted, skipped);
  }

  async command<T>(
    verb: string,
    agent: string,
    input: unknown = {},
    maxBytes: number = this.maxSessionBytes,
  ): Promise<T> {
    const json = contentJson(input, maxBytes);
    const id = ++this.#lastCommand;
    const outcome = new Promise<Outcome<unknown>>((resolve) => this.#replies.set(id, resolve));
    this.#enter((wasm) => wasm.command(id, verb, String(agent), json));
    return unwrap(await outcome) as T;
  }

  signal(id: number, signal: Signal, text = ""): void {
    this.#enter((wasm) => wasm.signal(id, signal, text));
  }

  settle(id: number, signal: Signal, text?: string): void {
    this.cancels.delete(id);
    this.signal(id, signal, text);
  }

  /** It is kept apart from the orders so that it stays small. */
  feed(id: number, agent: string, chunk: Uint8Array | undefined): void {
    const { instance } = this;
    instance.streaming = agent;
    try {
      if (instance.crash) return;
      if (chunk) instance.wasm.chunk(id, chunk);
      else instance.wasm.signal(id, DONE, "");
    } catch (cause) {
      instance.trapped(cause);
    }
    const { deltas } = instance;
    this.#draining = true;
    if (deltas.length === 1) this.#listeners.emit(deltas.pop() as DeltaEvent);
    else deltas.splice(0).forEach(this.#listeners.emit, this.#listeners);
    this.#draining = false;
    if (instance.outputs.length > 0 || instance.crash) this.#drain();
  }

  #enter(use: (wasm: Instance["wasm"]) => void): void {
    try {
      this.instance.call(use);
    } catch {
      // The instance has noted the crash, and draining passes it on.
    }
    this.#drain();
  }

  #drain(): void {
    if (this.#draining) return;
    this.#draining = true;
    const { outputs } = this.instance;
    for (let index = 0; index < outputs.length && !this.instance.crash; index++) {
      const output = outputs[index] as Order | StoredEvent;
      if ("order" in output) this.#obey(output);
      else {
        this.emitted = Math.max(this.emitted, output.seq);
        this.#listeners.emit(output);
      }
    }
    outputs.length = 0;
    this.#draining = false;
    if (this.instance.crash) this.#abandon(this.instance.crash);
  }

  #obey(order: Order): void {
    if (order.order === "ended") return void this.#end();
    if (order.order === "timer") return void this.#setTimer(order.ms);
    const { id } = order;
    if (order.order === "reply") {
      this.#replies.get(id)?.(order);
      this.#replies.delete(id);
    } else if (order.order === "cancel") {
      const operation = this.cancels.get(id);
      this.cancels.delete(id);
      operation?.abort();
    } else if (!this.instance.wasm.wanted(id)) {
      // A listener stopped the work between the order and now.
    } else {
      this.#perform(order).catch((error: unknown) => {
        if (order.order === "append") this.#storeFailure = new RipienoError("store_error", describe(error));
        this.settle(id, FAILED, describe(error));
      });
    }
  }

  #setTimer(ms: number | null): void {
    clearTimeout(this.#timer);
    if (ms === null) return;
    this.#timer = setTimeout(() => this.#enter((wasm) => wasm.wake()), Math.min(ms, MAX_TIMER_MS));
  }

  #perform(order: Exclude<Order, { order: "ended" | "reply" | "cancel" | "timer" }>): Promise<void> {
    if (order.order === "fetch") return fetchModel(this, order);
    if (order.order === "admit") return admit(this, order);
    if (order.order === "append" || order.order === "check") return this.#confirm(order);
    return runTool(this, order);
  }

  async #confirm(order: Extract<Order, { order: "append" | "check" }>): Promise<void> {
    if (order.order === "append") await this.options.store?.append(order.lines, order.stored);
    else {
      const schema = this.outputSchemas.get(order.agent);
      if (schema) await validate(schema, order.output);
    }
    this.settle(order.id, DONE);
  }

  #end(): void {
    this.ended = true;
    for (const listener of this.endListeners) listener();
  }

  #abandon(crash: RipienoError): void {
    const operations = [...this.cancels.values()];
    this.cancels.clear();
    this.#setTimer(null);
    for (const operation of operations) operation.abort();
    for (const reply of this.#replies.values())
      reply({ error: { code: "internal_agent_died", message: crash.message } });
    this.#replies.clear();
    this.#end();
  }
}
