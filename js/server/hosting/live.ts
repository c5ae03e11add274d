// A session while it is in memory, and what the server watches for in it.
import { RipienoError } from "../../error.ts";
import type { RunInfo, StoredEvent } from "../../generated/types.ts";
import { replay } from "../../replay.ts";
import type { Session } from "../../session-types.ts";
import type { SessionSettings } from "../options.ts";

interface Watcher {
  /** A model has answered, or a tool has returned. */
  progressed(): void;
  /** A run has ended, or may have come to a halt. */
  slowed(): void;
  /** The session is over: let go of, shut down, crashed, or failed by its store. */
  ended(): void;
}

export class Live {
  readonly session: Session;
  readonly settings: SessionSettings;
  /** The requests and hooks that are using it. */
  users = 0;
  /** The last event that the store has. */
  seq: number;
  lastEventAt = Date.now();
  ended = false;
  /** The server let go of it, so the calls that it interrupts have not failed. */
  abandoned = false;
  /** It rests with timed waits open, which only a load can end. */
  hasDeadlines = false;
  /** The `run_finished` events that `onFinish` has yet to get. */
  readonly finishes: number[] = [];
  /** The last one that it has had. */
  notified = 0;
  hook: "ready" | "running" | "failed" = "ready";
  /** The calls that end with no client's help, and whether each is a wait for a deadline. */
  readonly #calls = new Map<string, boolean>();
  #crashed = false;
  #inRun = false;
  #isResumed = false;
  #askedApproval = false;
  #waiting: (() => void)[] = [];

  /** `notified` ends a run, so the events after it include all of any run that is open. */
  constructor(session: Session, settings: SessionSettings, notified: number, watcher: Watcher) {
    this.session = session;
    this.settings = settings;
    this.seq = Math.min(notified, session.state().seq);
    void this.#watch(watcher, session.state().seq);
  }

  async #watch(watcher: Watcher, restored: number): Promise<void> {
    try {
      for await (const event of this.session.events({ after: this.seq, maxBuffered: 4096 })) {
        if (!("seq" in event)) continue;
        this.#note(event);
        this.#wake();
        if (event.seq <= restored) continue;
        // A restore itself finishes the lost request, with an error.
        if (event.type === "request_finished" ? !event.error : event.type === "tool_finished")
          watcher.progressed();
        if (!this.#inRun || (this.#askedApproval && this.#calls.size === 0)) watcher.slowed();
      }
    } catch {
      this.#crashed = true;
    }
    this.ended = true;
    this.#wake();
    watcher.ended();
  }

  #note(event: StoredEvent): void {
    this.seq = event.seq;
    this.lastEventAt = Date.now();
    const call = "call" in event ? `${event.agent} ${event.call}` : "";
    if (event.type === "tool_started" || (event.type === "wait_started" && event.deadline !== null)) {
      this.#calls.set(call, event.type === "wait_started");
    } else if (call) this.#calls.delete(call);

    if (event.type === "approval_requested") this.#askedApproval = true;
    else if (event.type === "run_started") this.#inRun = true;
    else if (event.type === "run_finished") {
      this.finishes.push(event.seq);
      this.#calls.clear();
      this.#inRun = this.#askedApproval = false;
    }
  }

  #wake(): void {
    if (this.#waiting.length === 0) return;
    for (const resume of this.#waiting.splice(0)) resume();
  }

  /** Takes up the run that the journal left open, if there is one. How it ends is in the journal. */
  resume(): void {
    if (!this.#isResumed && this.session.state().run?.finished === false)
      this.session.resume().catch(() => {});
    this.#isResumed = true;
  }

  /** Resolves once the store has everything that has happened so far. */
  async stored(): Promise<void> {
    const { seq } = this.session.state();
    while (this.seq < seq) {
      if (this.ended)
        throw new RipienoError("store_error", "The session ended before its store had caught up.");
      await new Promise<void>((resume) => this.#waiting.push(resume));
    }
  }

  /** Whether nothing can happen until a client asks for it: no run is open, or it only awaits approvals. */
  get isIdle(): boolean {
    if (this.#crashed) return false;
    const { seq, run, agents, approvals } = this.session.state();
    if (this.seq < seq) return false;
    if (!run || run.finished) return agents.every(({ activity }) => activity === "idle");
    const atWork = ["thinking", "retrying", "compacting", "tool"];
    return (
      approvals.length > 0 &&
      this.#calls.size === 0 &&
      !agents.some(({ activity }) => atWork.includes(activity))
    );
  }

  /** Lets a run that awaits approvals rest despite its timed waits, which then end when it is next loaded. */
  ignoreDeadlines(): void {
    for (const [call, isWait] of this.#calls) {
      if (!isWait) continue;
      this.#calls.delete(call);
      this.hasDeadlines = true;
    }
  }

  /** The run that event `seq` ended. */
  async runAt(seq: number): Promise<RunInfo> {
    const state = this.session.state();
    const isLast = state.seq === this.seq && state.run?.finished && this.finishes.at(-1) === seq;
    return (isLast ? state : (await replay(this.session.journal())).at(seq)).run as RunInfo;
  }
}
