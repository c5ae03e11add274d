import type { Session } from "ripieno";

/** A value outside React, in the shape that `useSyncExternalStore` takes. */
export interface Watched<T> {
  get(): T;
  set(value: T): void;
  subscribe(listener: () => void): () => void;
}

export function watched<T>(value: T): Watched<T> {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** Deltas are not part of `state()`, so they are gathered here until the transcript has the whole text. */
export function liveText(session: Session): Watched<Record<string, string>> {
  const texts = watched<Record<string, string>>({});
  const write = (agent: string, text: string): void => texts.set({ ...texts.get(), [agent]: text });
  session.on((event) => {
    if (event.type === "text_delta") write(event.agent, (texts.get()[event.agent] ?? "") + event.text);
    if (event.type === "request_finished" || event.type === "turn_aborted") write(event.agent, "");
  });
  return texts;
}
