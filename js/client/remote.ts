import { disposable, refuseIfAborted, validated } from "../core/calls.ts";
import { eventFeed } from "../core/event-feed.ts";
import { toJson } from "../core/json.ts";
import { RipienoError } from "../error.ts";
import type { Answer, Receipt, RunInfo, SessionState } from "../generated/types.ts";
import { isStandard, type JsonSchema, type Schema, toJsonSchema } from "../schema.ts";
import { isPatternKeyword, type Reply } from "../server/protocol.ts";
import type { RunResult, Session } from "../session-types.ts";
import type { Connection, Link } from "./link.ts";
import type { Mirror } from "./mirror.ts";
import { backOff, Outage, readReply, send, type TransportOptions, throwIfFailed } from "./transport.ts";

/** A session on a server. `suspend` only disconnects, and the run goes on there; `close` stops it first. */
export interface RemoteSession extends Session {
  readonly id: string;
  readonly connection: Connection;
  /** Deletes the session and its journal from the server, and disconnects. */
  delete(): Promise<void>;
}

export interface Remote {
  id: string;
  /** The session's own URL. */
  url: string;
  options: TransportOptions;
  giveUpAfterMs: number;
  mirror: Mirror;
  link: Link;
}

const ROOT = "/root";
const REPLY_TIMEOUT_MS = 120_000;
const JSON_HEADERS = { "content-type": "application/json", prefer: "respond-async" };

/** `crypto.randomUUID` is missing from pages that are served over plain HTTP. */
export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) =>
    word.toString(16).padStart(8, "0"),
  ).join("");
}

/** A server runs no client's regular expression, and a Standard Schema checks its own here. */
function wireSchema(schema: Schema | undefined): JsonSchema | undefined {
  const json = toJsonSchema(schema, "`output`");
  if (!isStandard(schema)) return json;
  return JSON.parse(JSON.stringify(json, (key, value) => (isPatternKeyword(key, value) ? undefined : value)));
}

export function remoteSession({ id, url, options, giveUpAfterMs, mirror, link }: Remote): RemoteSession {
  let queue: Promise<unknown> = Promise.resolve();
  let closing: Promise<void> | undefined;
  const gone = (): Error => mirror.failure ?? new RipienoError("interrupted", "The session is disconnected.");

  async function attempt<Result>(
    method: string,
    path: string,
    body: string | undefined,
  ): Promise<Reply<Result>> {
    const request = new AbortController();
    const abort = (): void => request.abort();
    const timer = setTimeout(abort, REPLY_TIMEOUT_MS);
    link.closed.addEventListener("abort", abort);
    try {
      return await readReply(
        await send(options, url + path, { method, headers: JSON_HEADERS, body, signal: request.signal }),
      );
    } finally {
      clearTimeout(timer);
      link.closed.removeEventListener("abort", abort);
    }
  }

  /** Requests go one at a time, so the server gets them in the order of the calls. Each returns quickly. */
  function post<Result>(path: string, fields: object, mayRepeat = true): Promise<Reply<Result>> {
    const body = toJson(fields, "invalid_input");
    const deadline = Date.now() + giveUpAfterMs;
    const sent = queue.then(async () => {
      for (let failures = 0; !link.closed.aborted; failures++) {
        try {
          const reply = await attempt<Result>("POST", path, body);
          link.serverIsBack();
          return reply;
        } catch (error) {
          if (link.closed.aborted) break;
          if (!(error instanceof Outage && mayRepeat && Date.now() < deadline)) throw error;
          await backOff(failures, link.closed);
        }
      }
      throw gone();
    });
    queue = sent.catch(() => {});
    return sent;
  }

  /** As on a local session, `state()` reflects a call by the time it settles. */
  async function resultOf<Result>(reply: Reply<Result>): Promise<Result> {
    await mirror.until(() => mirror.emitted >= (reply.seq ?? 0));
    throwIfFailed(reply);
    return reply.result as Result;
  }

  /** Sends `stop` if the signal aborts while `wait` lasts, and checks the answer. */
  async function answer<Output>(
    wait: () => Promise<Answer>,
    stop: () => Promise<unknown>,
    { output, signal }: { output?: Schema | undefined; signal?: AbortSignal | undefined },
  ): Promise<RunResult<Output>> {
    const abort = (): void => void stop().catch(() => {});
    signal?.addEventListener("abort", abort);
    return validated(await wait().finally(() => signal?.removeEventListener("abort", abort)), output);
  }

  /** No request stays open for a run: once it is accepted, its end comes with the events. */
  async function endOfRun(path: string, fields: object): Promise<Answer> {
    const ends: SessionState[] = [];
    const off = mirror.listen(({ type }) => type === "run_finished" && ends.push(mirror.state()));
    try {
      const reply = await post<Answer>(path, fields);
      if (reply.result || reply.error) return await resultOf(reply);
      const find = () => ends.find(({ seq }) => seq > (reply.seq ?? 0))?.run;
      if (!(await mirror.until(() => find() !== undefined))) throw gone();
      const { text, output, usage, error } = find() as RunInfo;
      throwIfFailed({ error: error ?? undefined });
      return { text: text ?? "", ...(output !== null && { output }), usage };
    } finally {
      off();
    }
  }

  /** The same key gives the same agent, so its answer is asked for again when its task has ended. */
  async function endOfTask(spawn: object, accepted: (path: string) => void): Promise<Answer> {
    const ends = new Map<string | undefined, number>();
    const off = mirror.listen((event) => event.type === "task_finished" && ends.set(event.agent, event.seq));
    try {
      for (;;) {
        const reply = await post<Answer>("/agents", spawn);
        const { seq = 0, path } = reply;
        if (path !== undefined) await mirror.until(() => mirror.emitted >= seq).then(() => accepted(path));
        if (reply.result || reply.error) return await resultOf(reply);
        if (!(await mirror.until(() => (ends.get(path) ?? 0) > seq))) throw gone();
      }
    } finally {
      off();
    }
  }

  const stop = async (): Promise<void> => void (await resultOf(await post("/stop", {})));
  const session: Omit<RemoteSession, typeof Symbol.asyncDispose> = {
    id,
    get connection() {
      return link.status;
    },
    async run(input, { output, signal, id = randomId(), ...rest } = {}) {
      refuseIfAborted(signal);
      const fields = { ...rest, input, id, output: wireSchema(output) };
      return answer(() => endOfRun("/runs", fields), stop, { output, signal });
    },
    async spawn({ output, signal, key = randomId(), ...rest }) {
      refuseIfAborted(signal);
      const spawn = { ...rest, key, output: wireSchema(output) };
      return new Promise((resolve, reject) => {
        const wait = () => endOfTask(spawn, (path) => resolve({ path, result }));
        const result = answer<never>(wait, () => post("/stop", { spawn }), { output, signal });
        result.catch(reject);
      });
    },
    async resume({ output, signal } = {}) {
      refuseIfAborted(signal);
      return answer(() => endOfRun("/resume", {}), stop, { output, signal });
    },
    async submit(op, agent = ROOT, given = {}) {
      const isInput = op?.type === "user_input";
      const fields = {
        ...given,
        op,
        agent,
        clientUserMessageId: given.clientUserMessageId ?? (isInput ? randomId() : undefined),
      };
      // Any other op might be carried out twice.
      return resultOf(await post<Receipt>("/ops", fields, isInput || op?.type === "thread_settings"));
    },
    on: (listener) => mirror.listen(listener),
    events: (options) => eventFeed(mirror, options),
    agents: () => mirror.state().agents.slice(),
    state: () => mirror.state(),
    transcript: (agent = ROOT) => mirror.folded().transcript(agent),
    journal: () => mirror.folded().journal(),
    stop: async () => (link.closed.aborted ? undefined : stop()),
    suspend: async () => link.close(),
    close() {
      // The calls that the stop has ended ask for their outcome first.
      closing ??= session
        .stop()
        .then(() => queue)
        .then(() => {})
        .finally(() => link.close());
      return closing;
    },
    async delete() {
      await queue;
      link.close();
      const reply = await readReply(await send(options, url, { method: "DELETE" }));
      if (reply.error?.code !== "not_found") throwIfFailed(reply);
    },
  };
  return disposable<RemoteSession>(session);
}
