import type { SessionEvent } from "../session-types.ts";

export type Listener = (event: SessionEvent) => void;

/** The listeners to one session, local or remote. One that throws harms nothing. */
export class Listeners {
  // Replaced, never changed, so that a listener may subscribe or leave during an event.
  #all: Listener[] = [];
  readonly #changed: ((hasAny: boolean) => void) | undefined;

  constructor(changed?: (hasAny: boolean) => void) {
    this.#changed = changed;
  }

  add(listener: Listener): () => void {
    const own: Listener = listener.bind(undefined);
    this.#replace([...this.#all, own]);
    return () => this.#replace(this.#all.filter((other) => other !== own));
  }

  emit(event: SessionEvent): void {
    for (const listener of this.#all) {
      try {
        const returned: unknown = listener(event);
        if (returned instanceof Promise) returned.catch(report);
      } catch (error) {
        report(error);
      }
    }
  }

  #replace(all: Listener[]): void {
    this.#all = all;
    this.#changed?.(all.length > 0);
  }
}

function report(error: unknown): void {
  console.error("A Ripieno listener threw:", error);
}
