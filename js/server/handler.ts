import { checkOptions } from "../shared/check-options.ts";
import type { StoreSet } from "../stores/types.ts";
import { answer } from "./api/answer.ts";
import { follow } from "./api/follow.ts";
import { route, storageKey } from "./api/route.ts";
import { Resting } from "./hosting/resting.ts";
import { SessionHost } from "./hosting/session-host.ts";
import { type Caller, throughGate } from "./http/gate.ts";
import { report, shuttingDown } from "./http/replies.ts";
import { SERVER_OPTIONAL, SERVER_REQUIRED, type ServerOptions } from "./options.ts";

export interface HandlerOptions extends ServerOptions {
  authorize(request: Request): Caller | Promise<Caller>;
  /** Where the sessions are kept, such as `fileStores("./sessions")`. One process serves one set. */
  stores: StoreSet;
}

export interface Handler {
  (request: Request): Promise<Response>;
  /** Takes up the work that the last process left unfinished. Call it once at the start. */
  recover(): Promise<void>;
  /** Lets go of every session, leaving its run resumable, and ends the event streams. */
  close(): Promise<void>;
}

const LEDGER = ".ledger";

/** The HTTP API as a standard handler, for Node, Deno and Bun. Workers use `ripieno/cloudflare`. */
export function createHandler(options: HandlerOptions): Handler {
  const isSet = (set: StoreSet): boolean => typeof set?.open === "function" && typeof set.list === "function";
  checkOptions(
    "createHandler",
    options,
    { ...SERVER_REQUIRED, stores: ['a set of stores, such as fileStores("./sessions")', isSet] },
    SERVER_OPTIONAL,
  );
  /** Only the sessions that are in use, or whose timer is set. */
  const kept = new Map<string, { host: SessionHost<object>; calls: number; drop(): void }>();
  const resting = new Resting();
  let isClosed = false;

  function keep(key: string) {
    const journal = options.stores.open(key);
    const ledger = options.stores.open(key + LEDGER);
    let timer: ReturnType<typeof setTimeout> | undefined;
    const drop = (): void => {
      if (held.calls === 0 && !timer && !held.host.isInUse && kept.get(key) === held) kept.delete(key);
    };
    const host: SessionHost<object> = new SessionHost(
      options,
      {},
      {
        journal,
        ledger,
        resting,
        erase: () => journal.delete().then(() => ledger.delete()),
        rested: drop,
        setTimer(delayMs) {
          clearTimeout(timer);
          const fire = (): void => {
            timer = undefined;
            host.tick().catch(report);
          };
          timer = delayMs === undefined ? undefined : setTimeout(fire, delayMs);
        },
      },
    );
    const held = { host, calls: 0, drop };
    kept.set(key, held);
    return held;
  }

  async function withHost<T>(
    key: string,
    use: (host: SessionHost<object>, drop: () => void) => Promise<T>,
  ): Promise<T> {
    if (isClosed) throw shuttingDown();
    const held = kept.get(key) ?? keep(key);
    held.calls++;
    try {
      return await use(held.host, held.drop);
    } finally {
      held.calls--;
      held.drop();
    }
  }

  const handle = (request: Request): Promise<Response> =>
    throughGate(
      request,
      options,
      () => options.authorize(request),
      async (owner) => {
        const call = await route(request, owner, options);
        return withHost(await storageKey(call), (host, drop) =>
          call.verb === "events" ? follow(host, call.after, true, drop) : answer(host, call),
        );
      },
    );

  return Object.assign(handle, {
    async recover() {
      for (const name of await options.stores.list()) {
        if (name.endsWith(LEDGER))
          await withHost(name.slice(0, -LEDGER.length), (host) => host.tick()).catch(report);
      }
    },
    async close() {
      isClosed = true;
      await Promise.all([...kept.values()].map(({ host }) => host.close()));
    },
  });
}
