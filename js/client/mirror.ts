import type { EventSource } from "../core/event-feed.ts";
import { type Listener, Listeners } from "../core/listeners.ts";
import type { SessionState, StoredEvent } from "../generated/types.ts";
import type { Replay } from "../replay.ts";
import type { SessionEvent } from "../session-types.ts";

const MAX_UNFOLDED = 1024;

/** A copy of the server's session, folded by the core from its events, and the listeners to it. */
export class Mirror implements EventSource {
  /** The last stored event that has arrived. */
  emitted = 0;
  ended = false;
  /** Why no more will arrive, unless it was on purpose. */
  failure: Error | undefined;
  readonly endListeners: Set<() => void> = new Set();
  readonly #replay: Replay;
  /** Folded only when somebody looks, and kept as text, which no listener can change meanwhile. */
  readonly #unfolded: string[] = [];
  readonly #listeners: Listeners = new Listeners();
  readonly #waiting: (() => void)[] = [];

  constructor(replay: Replay) {
    this.#replay = replay;
  }

  folded(): Replay {
    if (this.#unfolded.length > 0) this.#replay.extend(JSON.parse(`[${this.#unfolded.splice(0).join()}]`));
    return this.#replay;
  }

  state(): SessionState {
    return this.folded().at(this.emitted);
  }

  stored(after: number, upTo: number): StoredEvent[] {
    return this.folded()
      .events(after)
      .slice(0, upTo - after);
  }

  receive(json: string): void {
    const event = JSON.parse(json) as SessionEvent;
    if ("seq" in event) {
      if (event.seq <= this.emitted) return;
      if (event.seq !== this.emitted + 1)
        throw new Error(`event ${event.seq} came after event ${this.emitted}`);
      this.emitted = event.seq;
      if (this.#unfolded.push(json) >= MAX_UNFOLDED) this.folded();
      this.wake();
    }
    this.#listeners.emit(event);
  }

  end(failure?: Error): void {
    this.ended = true;
    this.failure = failure;
    this.wake();
    for (const listener of this.endListeners) listener();
  }

  listen(listener: Listener): () => void {
    return this.#listeners.add(listener);
  }

  wake(): void {
    for (const resume of this.#waiting.splice(0)) resume();
  }

  /** Resolves to true once `holds`, or to false if the mirror ends first. */
  async until(holds: () => boolean): Promise<boolean> {
    while (!holds()) {
      if (this.ended) return false;
      await new Promise<void>((resume) => this.#waiting.push(resume));
    }
    return true;
  }
}
