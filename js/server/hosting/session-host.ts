// One session's life on a server: loaded when there is something to do, and let go of when there is not.
import { createSession } from "../../session.ts";
import type { Store } from "../../store.ts";
import { Refusal, report, shuttingDown } from "../http/replies.ts";
import type { ServerOptions, SessionIdentity } from "../options.ts";
import { type Entry, Ledger } from "./ledger.ts";
import { Live } from "./live.ts";
import { Opening } from "./opening.ts";
import type { Resting } from "./resting.ts";

/** A run that is resumed this often without getting anywhere is stopped: it may be what crashes the host. */
const MAX_RESUMES = 20;
/** After this many fruitless wakes the timer is left off, until a client comes. */
const MAX_WAKES = 32;
const MAX_BACKOFF_MS = 3_600_000;

/** What a platform gives one session. */
export interface Place {
  journal: Store;
  ledger: Store;
  /** Shared by the deployment's sessions, since it outlasts a host. */
  resting: Resting;
  /** Deletes the journal, then the ledger. */
  erase(): Promise<void>;
  /** Has `tick` called after `delayMs`, in place of any earlier timer. `undefined` clears it. */
  setTimer(delayMs: number | undefined): void | Promise<void>;
  /** Told when the session gets work after a rest, and when it is deleted. */
  stirred?(): void;
  /** Told when `isInUse` may have become false. */
  rested?(): void;
}

export class SessionHost<Context> {
  readonly options: ServerOptions<Context>;
  readonly context: Context;
  /** How to drop each event stream that is open, oldest first, and how to wake those that wait for work. */
  readonly readers: Set<AbortController> = new Set();
  readonly sleepers: Set<() => void> = new Set();
  readonly #place: Place;
  readonly #ledger: Ledger;
  #live: Live | undefined;
  #opening: Opening | undefined;
  #turns: Promise<unknown> = Promise.resolve();
  #queued = 0;
  #settleIsQueued = false;
  #isClosed = false;

  constructor(options: ServerOptions<Context>, context: Context, place: Place) {
    this.options = options;
    this.context = context;
    this.#place = place;
    this.#ledger = new Ledger(place.ledger);
  }

  get live(): Live | undefined {
    return this.#live;
  }

  get opening(): Opening | undefined {
    return this.#opening;
  }

  get isInUse(): boolean {
    return this.#live !== undefined || this.#queued > 0 || this.readers.size > 0;
  }

  /** Loading, letting go and deleting happen one at a time. */
  #inTurn<T>(change: () => Promise<T>): Promise<T> {
    this.#queued++;
    const result = this.#turns.then(change);
    const done = (): void => {
      if (--this.#queued === 0) this.#place.rested?.();
    };
    this.#turns = result.then(done, done);
    return result;
  }

  async #entry(): Promise<Entry> {
    if (this.#isClosed) throw shuttingDown();
    const entry = await this.#ledger.read();
    if (!entry) throw new Refusal(404, "not_found", "You have no session with this id.");
    return entry;
  }

  entry(): Promise<Entry> {
    return this.#inTurn(() => this.#entry());
  }

  /** Resolves to whether it is new. */
  create({ id, owner }: SessionIdentity): Promise<boolean> {
    return this.#inTurn(async () => {
      if (await this.#ledger.read()) return false;
      const incarnation = crypto.randomUUID();
      await this.#ledger.write({
        id,
        owner,
        incarnation,
        busy: false,
        seq: 0,
        notified: 0,
        owesHook: false,
        resumes: 0,
        wakes: 0,
      });
      return true;
    });
  }

  /** Keeps the session loaded while `use` runs. */
  async use<T>(use: (live: Live) => T | Promise<T>): Promise<T> {
    const live = await this.#inTurn(async () => {
      const loaded = await this.#load();
      loaded.users++;
      return loaded;
    });
    try {
      return await use(live);
    } finally {
      live.users--;
      this.#settleSoon();
    }
  }

  /** As `use`, for a caller that changes nothing: the session may be one that was let go of. */
  async read<T>(read: (live: Live) => T | Promise<T>): Promise<T> {
    const resting = await this.#inTurn(
      async () => !this.#live && this.#place.resting.find(await this.#entry()),
    );
    return resting ? read(resting) : this.use(read);
  }

  /** The ledger and the timer learn of work before any of it is stored, so that it is found after a crash. */
  async #announce(): Promise<void> {
    const entry = await this.#ledger.read();
    if (!entry) throw new Error("the session has been deleted");
    if (entry.busy) return;
    await this.#setTimer(0);
    await this.#ledger.write({ busy: true });
    if (this.#live) this.#opening = new Opening(this.#live);
    this.#stir();
  }

  #stir(): void {
    for (const wake of this.sleepers) wake();
    this.#place.stirred?.();
  }

  #setTimer(wakes: number): void | Promise<void> {
    const { resumeAfterMs = 10_000 } = this.options;
    return this.#place.setTimer(
      Math.min(resumeAfterMs * 2 ** wakes, Math.max(resumeAfterMs, MAX_BACKOFF_MS)),
    );
  }

  async #load(): Promise<Live> {
    const { id, owner, busy, seq, notified, resumes, wakes } = await this.#entry();
    if (this.#live && !this.#live.ended) return this.#live;
    this.#live = undefined;
    if (busy) this.#opening = undefined;
    const settings = await this.options.session({ ...this.context, id, owner });
    const { journal } = this.#place;
    const store: Store = {
      read: () => journal.read(),
      append: (lines, stored) => this.#announce().then(() => journal.append(lines, stored)),
    };
    const session = await createSession({ ...settings, store });
    const live: Live = new Live(session, settings, notified, {
      progressed: () => this.#progressed(live),
      slowed: () => this.#settleSoon(),
      ended: () => this.#settleSoon(),
    });
    this.#live = live;
    try {
      // An op that changes nothing has a new session store its model, limits and history, for clients to read.
      if (seq === 0 && !session.state().run) await session.submit({ type: "thread_settings" });
      await live.stored();
      if (busy) await this.#setTimer(wakes);
      if (live.isIdle) return live;
      await this.#announce();
      if (resumes >= MAX_RESUMES) {
        report(
          `The run of session ${id} was cut off ${MAX_RESUMES + 1} times with no progress, and is stopped.`,
        );
        await session.stop();
      } else {
        await this.#ledger.write({ resumes: resumes + 1 });
        live.resume();
      }
      return live;
    } catch (error) {
      await this.#unload();
      throw error;
    }
  }

  async #unload(): Promise<void> {
    const live = this.#live;
    this.#live = undefined;
    // Only readers that wait outside this host can be late enough to need it now.
    if (!this.#place.stirred) this.#opening = undefined;
    if (!live) return;
    live.abandoned = true;
    if (!live.ended) await live.session.suspend().catch(report);
  }

  #progressed(live: Live): void {
    this.#inTurn(async () => {
      const entry = live === this.#live && (await this.#ledger.read());
      if (!entry || entry.resumes + entry.wakes === 0) return;
      await this.#ledger.write({ resumes: 0, wakes: 0 });
      await this.#setTimer(0);
    }).catch(report);
  }

  #settleSoon(): void {
    if (this.#settleIsQueued) return;
    this.#settleIsQueued = true;
    this.#inTurn(async () => {
      this.#settleIsQueued = false;
      try {
        await this.#settle();
      } catch (error) {
        // The ledger still says `busy`, so the timer comes back to it.
        await this.#unload();
        throw error;
      }
    }).catch(report);
  }

  async #settle(): Promise<void> {
    const live = this.#live;
    if (!live) return;
    if (live.ended && !live.isIdle) return this.#unload();
    const { onFinish } = this.options;
    if (onFinish && live.finishes.length > 0 && live.hook === "ready") {
      live.hook = "running";
      // The hook runs outside the turn, so that it may call the server itself.
      void this.#notify(live, await this.#entry());
    }
    if (live.users > 0 || live.hook === "running" || !live.isIdle) return;

    const readsAsRestored = !live.ended && !live.hasDeadlines;
    await this.#unload();
    const before = await this.#entry();
    if (readsAsRestored) this.#place.resting.add(before, live);
    const rest = { busy: false, seq: live.seq, resumes: 0 };
    // The timer stays set, and calls the hook again.
    if (live.hook === "failed") return this.#ledger.write({ ...rest, owesHook: true });
    const notified = Math.min(live.seq, live.finishes.at(-1) ?? Math.max(before.notified, live.notified));
    await this.#ledger.write({ ...rest, notified, owesHook: false, wakes: 0 });
    if (before.busy || before.owesHook) await this.#place.setTimer(undefined);
  }

  async #notify(live: Live, { id, owner }: SessionIdentity): Promise<void> {
    try {
      const seq = live.finishes[0] as number;
      const run = await live.runAt(seq);
      await this.options.onFinish?.({ ...this.context, id, owner, run, seq, journal: live.session.journal });
      await this.#inTurn(async () => {
        if (live !== this.#live) return;
        live.finishes.shift();
        // With nothing else to do, the entry that ends the work records this too.
        if (live.users > 0 || live.finishes.length > 0 || !live.isIdle)
          await this.#ledger.write({ notified: seq });
        live.notified = seq;
        live.hook = "ready";
        await this.#settle();
      });
    } catch (error) {
      report(error);
      live.hook = "failed";
      this.#settleSoon();
    }
  }

  /** The timer: keeps watch over work in progress, and takes up work that was cut off. */
  tick(): Promise<void> {
    return this.#inTurn(async () => {
      const entry = await this.#ledger.read();
      if (!(entry?.busy || entry?.owesHook) || this.#isClosed) return;
      const live = this.#live;
      if (live && !live.ended) {
        await this.#setTimer(0);
        if (Date.now() - live.lastEventAt < (this.options.maxStallMs ?? 3_600_000)) return;
        live.ignoreDeadlines();
        if (live.isIdle) return live.users === 0 && live.hook !== "running" ? this.#settle() : this.#unload();
        report(`Session ${entry.id} has recorded nothing for \`maxStallMs\`, and is stopped.`);
        return live.session.stop();
      }
      if (entry.wakes >= MAX_WAKES)
        return report(`Session ${entry.id} keeps failing, and waits for a client.`);
      // Counted first: loading may be what brings the host down.
      await this.#ledger.write({ wakes: entry.wakes + 1 });
      await this.#setTimer(entry.wakes);
      await this.#load().catch(report);
      this.#settleSoon();
    });
  }

  delete(): Promise<void> {
    return this.#inTurn(async () => {
      await this.#entry();
      await this.#unload();
      this.#opening = undefined;
      await this.#place.erase().finally(() => this.#ledger.forget());
      await this.#place.setTimer(undefined);
      this.#stir();
    });
  }

  /** Lets go for good, and leaves any run resumable. */
  close(): Promise<void> {
    return this.#inTurn(async () => {
      this.#isClosed = true;
      await this.#unload();
      await this.#place.setTimer(undefined);
      for (const wake of this.sleepers) wake();
    });
  }
}
