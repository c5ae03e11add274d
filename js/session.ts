import { disposable, refuseIfAborted, validated } from "./core/calls.ts";
import { configJson } from "./core/config.ts";
import { eventFeed } from "./core/event-feed.ts";
import { Instance } from "./core/instance.ts";
import { StateCache } from "./core/state-cache.ts";
import { describe, RipienoError } from "./error.ts";
import type { Answer, SessionState } from "./generated/types.ts";
import { Runtime } from "./host/runtime.ts";
import type { SessionOptions } from "./options.ts";
import { isStandard, type Schema, type StandardSchema, toJsonSchema } from "./schema.ts";
import type { RunResult, Session } from "./session-types.ts";
import type { Store } from "./store.ts";
import type { ToolLog } from "./tool.ts";

const ROOT = "/root";

/** Starts a session, or restores the one in `options.store`. Either way nothing runs until it is asked to. */
export async function createSession(given: SessionOptions): Promise<Session> {
  // The caller may go on to change its object for another session, with another store or key.
  const options = { ...given };
  const config = configJson(options);
  const instance = await Instance.create();
  const stored = options.store ? await restore(instance, options.store) : -1;
  const restored = lastSeq(instance);
  // A restored session has its seed, and Node takes milliseconds to load `crypto`.
  const [high = 0, low = 0] = restored ? [] : crypto.getRandomValues(new Uint32Array(2));
  const maxSessionBytes = instance.ask<number>((wasm) => wasm.open(config, stored, high, low));

  const runtime = new Runtime(instance, options, maxSessionBytes);
  runtime.emitted = restored;
  const session = sessionOn(runtime);
  const log: ToolLog = {
    read: (name) => instance.query("tool_state", lastSeq(instance), String(name)),
    // A tool's state does not count toward `maxSessionBytes`.
    write: (name, data, agent = ROOT) => runtime.command(`tool_state:${name}`, agent, data ?? null, Infinity),
    get closed() {
      return runtime.ended;
    },
  };
  try {
    for (const tool of Object.values(options.tools ?? {})) if (tool?.attach) await tool.attach(log);
  } catch (error) {
    await session.suspend();
    throw error;
  }
  return session;
}

async function restore(instance: Instance, store: Store): Promise<number> {
  try {
    return await instance.load(await store.read());
  } catch (cause) {
    if (cause instanceof RipienoError) throw cause;
    throw new RipienoError("store_error", `The store could not be read: ${describe(cause)}`, { cause });
  }
}

function lastSeq(instance: Instance): number {
  return instance.call((wasm) => wasm.last_seq());
}

function sessionOn(runtime: Runtime): Session {
  const { instance } = runtime;
  const states = new StateCache(instance);
  const state = (): SessionState => states.at(lastSeq(instance));
  const end = async (verb: string): Promise<void> => {
    await runtime.command(verb, ROOT).catch((error: RipienoError) => {
      // Otherwise the session has ended or crashed, and so has let go of everything.
      if (error.code === "store_error") throw error;
    });
  };
  /** For each agent, the Standard Schema of every call that waits for its answer. */
  const awaited = new Map<string, StandardSchema[]>();
  const changeAwaited = (agent: string, change: (schemas: StandardSchema[]) => void): void => {
    const schemas = awaited.get(agent) ?? [];
    change(schemas);
    awaited.set(agent, schemas);
    const latest = schemas.at(-1);
    if (latest) runtime.outputSchemas.set(agent, latest);
    else runtime.outputSchemas.delete(agent);
  };

  /** Waits for an agent's answer, with its schema and its signal in force meanwhile. */
  async function answer<Output>(
    verb: string,
    agent: string,
    input: object,
    schema: Schema | undefined,
    signal: AbortSignal | undefined,
  ): Promise<RunResult<Output>> {
    const stop = (): void => void runtime.command("stop", agent).catch(() => {});
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    const standard = isStandard(schema) && schema;
    if (standard) changeAwaited(agent, (schemas) => schemas.push(standard));
    // Both end with the reply: the next run may begin while this answer is still being validated.
    const result = await runtime
      .command<Answer>(verb, agent, input)
      .catch((error: RipienoError) => {
        // It tells a time-out from a click on Stop.
        if (signal?.aborted) error.cause ??= signal.reason;
        throw error;
      })
      .finally(() => {
        signal?.removeEventListener("abort", stop);
        if (standard) changeAwaited(agent, (schemas) => schemas.splice(schemas.lastIndexOf(standard), 1));
      });
    return validated(result, schema);
  }

  const session: Omit<Session, typeof Symbol.asyncDispose> = {
    async run(input, { output, signal, ...rest } = {}) {
      refuseIfAborted(signal);
      const content = Array.isArray(input) ? { items: input } : { text: input };
      return answer(
        "run",
        ROOT,
        { ...rest, ...content, output: toJsonSchema(output, "`output`") },
        output,
        signal,
      );
    },
    async spawn({ output, signal, ...rest }) {
      refuseIfAborted(signal);
      const path = await runtime.command<string>("spawn", ROOT, {
        ...rest,
        output: toJsonSchema(output, "`output`"),
      });
      const result = answer<never>("result", path, {}, output, signal);
      // A caller that only wants the path must not get an unhandled rejection.
      result.catch(() => {});
      return { path, result };
    },
    async resume({ output, signal } = {}) {
      refuseIfAborted(signal);
      return answer("resume", ROOT, {}, output, signal);
    },
    submit: (op, agent = ROOT, options = {}) => runtime.command("submit", agent, { ...options, op }),
    on: (listener) => runtime.listen(listener),
    events: (options) => eventFeed(runtime, options),
    agents: () => state().agents.slice(),
    state,
    transcript: (agent = ROOT) => instance.query("transcript", lastSeq(instance), String(agent)),
    journal: () => instance.lines(lastSeq(instance)),
    stop: () => end("stop"),
    suspend: () => end("suspend"),
    close: () => end("close"),
  };
  return disposable<Session>(session);
}
