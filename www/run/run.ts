import { batch, computed, type ReadonlySignal, type Signal, signal } from "@preact/signals";
import {
  type Replay,
  replay,
  type Session,
  type SessionEvent,
  type SessionState,
  type StoredEvent,
} from "ripieno";
import { Player } from "./player.ts";
import { Score } from "./score.ts";
import { messageOf } from "./words.ts";

/** A response that is still streaming. */
interface Draft {
  text: string;
  reasoning: string;
}

/** A sentence that is shown from event `seq` until the next one. */
export interface Caption {
  seq: number;
  text: string;
}

/** A lesson's captions for a run's events so far, in order. */
export type Captioner = (run: Run) => Caption[];

const NO_DRAFT: Draft = { text: "", reasoning: "" };
const ENDS_DRAFT = new Set<string>(["request_started", "request_finished", "retrying", "turn_aborted"]);

/** A journal with a cursor: all that the views are a function of. It grows while it follows a session. */
export class Run {
  readonly score = new Score();
  readonly lastSeq = signal(0);
  readonly player = new Player(this.score, this.lastSeq);
  /** The state at the cursor. */
  readonly state: ReadonlySignal<SessionState>;
  readonly atEnd = computed(() => this.player.cursor.value === this.lastSeq.value);
  readonly begun = computed(() => this.lastSeq.value > 0 && this.score.gate.length > 0);
  /** Whether the journal ends in the middle of a run. */
  readonly unfinished = signal(false);
  /** Whether a session is attached, so that more events can come. */
  readonly live = signal(false);
  /** Whether a session is in the middle of a run right now. */
  readonly working = computed(() => this.live.value && this.unfinished.value);
  readonly scripted = signal(false);
  readonly problem = signal("");
  readonly #drafts = new Map<string, Signal<Draft>>();
  readonly #pendingDrafts = new Map<string, Draft>();
  #pending: StoredEvent[] = [];
  #frame = 0;
  #following: AbortController | undefined;

  static async open(lines: Parameters<typeof replay>[0] = []): Promise<Run> {
    return new Run(await replay(lines));
  }

  private constructor(readonly replay: Replay) {
    this.state = computed(() => replay.at(this.player.cursor.value));
    this.#index(replay.events());
  }

  draft(agent: string): Signal<Draft> {
    let draft = this.#drafts.get(agent);
    if (!draft) {
      draft = signal(NO_DRAFT);
      this.#drafts.set(agent, draft);
    }
    return draft;
  }

  /** Takes in a session's events from where this journal ends, in place of any earlier session's. */
  follow(session: Pick<Session, "events">): void {
    this.unfollow();
    const following = new AbortController();
    this.#following = following;
    this.live.value = true;
    const read = async (): Promise<void> => {
      for await (const event of session.events({ after: this.lastSeq.value, signal: following.signal })) {
        if (following.signal.aborted) return;
        this.#take(event);
      }
    };
    read()
      .catch((error) => following.signal.aborted || this.report(error))
      .finally(() => this.#following === following && this.unfollow());
  }

  unfollow(): void {
    this.#following?.abort();
    this.#following = undefined;
    for (const agent of this.#drafts.keys()) this.#pendingDrafts.set(agent, NO_DRAFT);
    this.flush();
    this.live.value = false;
  }

  readonly report = (error: unknown): void => {
    this.problem.value = messageOf(error);
  };

  /** An event handler that does `act`, and reports what it throws. */
  attempt(act: () => unknown): () => void {
    return () => void (async () => act())().catch(this.report);
  }

  #take(event: SessionEvent): void {
    const { agent } = event;
    if (event.type === "text_delta" || event.type === "reasoning_delta") {
      let draft = this.#pendingDrafts.get(agent) ?? NO_DRAFT;
      if (draft === NO_DRAFT) {
        draft = { ...(this.#pendingDrafts.get(agent) ?? this.draft(agent).peek()) };
        this.#pendingDrafts.set(agent, draft);
      }
      draft[event.type === "text_delta" ? "text" : "reasoning"] += event.text;
    } else {
      this.#pending.push(event);
      if (ENDS_DRAFT.has(event.type)) this.#pendingDrafts.set(agent, NO_DRAFT);
    }
    this.#frame ||= requestAnimationFrame(this.flush);
  }

  /** Shows what has arrived. It runs once a frame, however many events that is. */
  readonly flush = (): void => {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const events = this.#pending;
    this.#pending = [];
    batch(() => {
      for (const [agent, draft] of this.#pendingDrafts) this.draft(agent).value = draft;
      this.#pendingDrafts.clear();
      if (events.length === 0) return;
      try {
        this.replay.extend(events);
      } catch (error) {
        this.#following?.abort();
        return this.report(error);
      }
      const before = this.lastSeq.value;
      this.#index(events);
      const hold = this.player.mode.value === "following" ? this.player.nextHold(before) : undefined;
      if (hold !== undefined) this.player.holdAt(hold);
    });
  };

  #index(events: StoredEvent[]): void {
    for (const event of events) {
      this.score.add(event);
      if (event.type === "run_started") this.unfinished.value = true;
      if (event.type === "run_finished") this.unfinished.value = false;
      if (event.type === "profile_recorded" && /^scripted\b/.test(event.profile.model))
        this.scripted.value = true;
    }
    this.lastSeq.value = this.score.events.length;
  }

  /** The journal as the text of a file. */
  text(): string {
    this.flush();
    return `${[...this.replay.journal()].join("\n")}\n`;
  }
}
