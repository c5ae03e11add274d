// Carries out a call on a session. The core checks every value, so the bodies pass through as they came.
import { RipienoError } from "../../error.ts";
import type { Op } from "../../generated/types.ts";
import type { JsonSchema } from "../../schema.ts";
import type { Input, RunOptions, SpawnOptions, SubmitOptions } from "../../session-types.ts";
import type { Live } from "../hosting/live.ts";
import type { SessionHost } from "../hosting/session-host.ts";
import { isObject, parseObject } from "../http/body.ts";
import { badRequest, failureResponse, forbidden, json, NO_STORE, Refusal } from "../http/replies.ts";
import type { Action } from "../options.ts";
import type { Reply } from "../protocol.ts";
import { objection } from "./permit.ts";
import type { Call } from "./route.ts";

const SPAWN_FIELDS = ["message", "key", "role", "output", "trace"];
const CHUNK_UNITS = 1 << 16;

/** What to ask permission for, and how to start. A result in an object is not yet awaited. */
interface Work {
  action?: Action;
  /** Whether its result can take as long as a run. */
  isLong?: boolean;
  start(live: Live, reply: Reply): Promise<{ result: Promise<unknown> }>;
}

function checkedSchema(output: unknown): JsonSchema | undefined {
  if (output === undefined || (isObject(output) && !("~standard" in output))) return output;
  throw badRequest("`output` must be a JSON Schema.");
}

function spawning(body: Record<string, unknown>, signal?: AbortSignal): Work {
  const options = { ...body, output: checkedSchema(body.output) } as SpawnOptions<JsonSchema>;
  return {
    action: { type: "spawn", role: options.role, output: options.output },
    isLong: true,
    async start({ session }, reply) {
      const { path, result } = await session.spawn({ ...options, signal });
      reply.path = path;
      return { result };
    },
  };
}

function workFor({ verb, body }: Call): Work {
  if (verb === "spawn") return spawning(parseObject(body, SPAWN_FIELDS));
  if (verb === "run") {
    const { input, ...rest } = parseObject(body, ["input", "id", "output", "trace"]);
    const options: RunOptions<JsonSchema> = { ...rest, output: checkedSchema(rest.output) };
    if (typeof input !== "string" && !Array.isArray(input))
      throw badRequest("`input` must be text or a list of parts.");
    return {
      action: { type: "run", output: options.output },
      isLong: true,
      start: async ({ session }) => ({ result: session.run(input as Input, options) }),
    };
  }
  if (verb === "submit") {
    const {
      op,
      agent = "/root",
      ...options
    } = parseObject(body, ["op", "agent", "id", "clientUserMessageId", "trace"]);
    if (!isObject(op) || typeof agent !== "string")
      throw badRequest("`op` must be an object, and `agent` a string.");
    return {
      action: { ...(op as Op), agent },
      start: async ({ session }) => ({ result: session.submit(op as Op, agent, options as SubmitOptions) }),
    };
  }
  if (verb === "resume") {
    parseObject(body, []);
    return { isLong: true, start: async ({ session }) => ({ result: session.resume() }) };
  }
  const { spawn } = parseObject(body, ["spawn"]);
  if (spawn === undefined) return { start: async ({ session }) => ({ result: session.stop() }) };
  // A session stops one spawned agent by its signal, and the same key gives the same agent.
  const stop = new AbortController();
  const again = spawning(parseObject(JSON.stringify(spawn), SPAWN_FIELDS), stop.signal);
  return {
    action: again.action,
    async start(live, reply) {
      const { result } = await again.start(live, reply);
      stop.abort();
      return {
        result: result.then(
          () => {},
          () => {},
        ),
      };
    },
  };
}

async function work<Context>(
  host: SessionHost<Context>,
  call: Call,
  live: Live,
  asked: Work,
): Promise<Response> {
  const { action, isLong, start } = asked;
  if (action) {
    const verdict = await host.options.allow?.(action, { ...host.context, id: call.id, owner: call.owner });
    const refused = verdict === undefined ? objection(action, live.settings) : verdict !== true && "do that";
    if (refused) throw forbidden(`The server does not allow a client to ${refused}.`);
  }
  const reply: Reply = {};
  try {
    // An op may unblock a run that was waiting for approvals when it was loaded.
    live.resume();
    const { result } = await start(live, reply);
    const openAt = isLong && !call.waits ? await seqWhilePending(live, result) : undefined;
    if (openAt !== undefined) return json({ ...reply, seq: openAt }, 202);
    return json({ ...reply, result: (await result) ?? null, seq: await caughtUp(live) });
  } catch (error) {
    const seq = await caughtUp(live);
    if (live.abandoned) throw new Refusal(503, "unavailable", "The session was let go of. Ask again.");
    // A session that lives has this code for an agent that is closed, and asking again would not help.
    const isClosed = error instanceof RipienoError && error.code === "internal_agent_died" && !live.ended;
    return failureResponse(isClosed ? new Refusal(409, error.code, error.message) : error, { ...reply, seq });
  }
}

/** Lets promises that are already settled make their way. */
const nextTask = (): Promise<void> => new Promise((resolve) => setTimeout(resolve));

/** An event at which the work is stored and not yet done, or nothing if it is done. */
async function seqWhilePending(live: Live, result: Promise<unknown>): Promise<number | undefined> {
  const done = result.then(() => undefined);
  await Promise.race([done, live.stored()]);
  const { seq } = live;
  return Promise.race([done, nextTask().then(() => seq)]);
}

async function caughtUp(live: Live): Promise<number> {
  await live.stored().catch(nextTask);
  return live.seq;
}

function download(lines: Iterable<string>, id: string): Response {
  const rest = lines[Symbol.iterator]();
  const encoder = new TextEncoder();
  const body = new ReadableStream<Uint8Array>({
    pull(controller) {
      let text = "";
      let next = rest.next();
      for (; !next.done; next = rest.next()) {
        text += `${next.value}\n`;
        if (text.length > CHUNK_UNITS) break;
      }
      if (text) controller.enqueue(encoder.encode(text));
      if (next.done) controller.close();
    },
  });
  const disposition = `attachment; filename="${id}.jsonl"`;
  const headers = { ...NO_STORE, "content-type": "application/jsonl", "content-disposition": disposition };
  return new Response(body, { headers });
}

/** Answers every call but `events`, which each platform serves in its own way. */
export async function answer<Context>(host: SessionHost<Context>, call: Call): Promise<Response> {
  if (call.verb === "create") return json({ id: call.id }, (await host.create(call)) ? 201 : 200);
  if (call.verb === "delete") {
    await host.delete();
    return new Response(null, { status: 204 });
  }
  if (call.verb !== "state" && call.verb !== "journal" && call.verb !== "transcript") {
    const asked = workFor(call);
    return host.use((live) => work(host, call, live, asked));
  }
  return host.read(async (live) => {
    const { state, transcript, journal } = live.session;
    const response =
      call.verb === "journal"
        ? download(journal(), call.id)
        : json(call.verb === "state" ? state() : transcript(call.agent));
    // Nothing is shown that a crash could still take back.
    await live.stored();
    return response;
  });
}
