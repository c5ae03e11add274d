import { batch, computed, type ReadonlySignal, signal } from "@preact/signals";
import { notableAfter, notableAt } from "./narrate.ts";
import type { Score } from "./score.ts";

type PlayMode = "following" | "playing" | "paused";

/** The cursor. Moving it never touches the session, which runs on meanwhile. */
export class Player {
  readonly mode = signal<PlayMode>("following");
  readonly speed = signal(1);
  readonly cursor: ReadonlySignal<number>;
  /** The first event after the given one at which play should hold. */
  nextHold: (seq: number) => number | undefined = () => undefined;
  readonly #position = signal(0);
  readonly #score: Score;
  readonly #lastSeq: ReadonlySignal<number>;
  #frame = 0;

  constructor(score: Score, lastSeq: ReadonlySignal<number>) {
    this.#score = score;
    this.#lastSeq = lastSeq;
    this.cursor = computed(() => (this.mode.value === "following" ? lastSeq.value : this.#position.value));
  }

  /** Pauses at `seq`. At the end, it follows the run again. */
  seek(seq: number): void {
    if (seq >= this.#lastSeq.value) this.follow();
    else this.holdAt(Math.max(seq, 0));
  }

  holdAt(seq: number): void {
    this.#set("paused", seq);
  }

  follow(): void {
    this.#set("following", 0);
  }

  pause(): void {
    this.holdAt(this.cursor.value);
  }

  /** Moves by one event that has words, with the bookkeeping that follows it. */
  step(direction: 1 | -1): void {
    const score = this.#score;
    const cursor = this.cursor.value;
    this.seek(
      direction > 0 ? notableAfter(score, notableAfter(score, cursor)) - 1 : notableAt(score, cursor) - 1,
    );
  }

  play(from = this.cursor.value): void {
    this.#set("playing", from);
    let time = this.#score.timeOf(from);
    let before = performance.now();
    const tick = (): void => {
      const now = performance.now();
      // A hidden tab gets no frames, and must not skip ahead when it is shown again.
      time += Math.min(now - before, 250) * this.speed.value;
      before = now;
      const reached = this.#score.seqAt(time);
      const hold = this.nextHold(this.#position.value) ?? Number.POSITIVE_INFINITY;
      if (hold <= reached) this.seek(hold);
      else if (reached >= this.#lastSeq.value) this.follow();
      else {
        this.#position.value = reached;
        this.#frame = requestAnimationFrame(tick);
      }
    };
    this.#frame = requestAnimationFrame(tick);
  }

  #set(mode: PlayMode, seq: number): void {
    cancelAnimationFrame(this.#frame);
    batch(() => {
      this.mode.value = mode;
      this.#position.value = seq;
    });
  }
}
