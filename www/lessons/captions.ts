import type { StoredEvent } from "ripieno";
import type { Caption } from "../run/run.ts";
import type { Lesson, Trigger } from "./format.ts";

function has(value: unknown, wanted: unknown): boolean {
  if (typeof wanted !== "object" || wanted === null) return value === wanted;
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(wanted).every(([key, field]) => has(Reflect.get(value, key), field));
}

/** Fed a session's events in order, it gives the entries whose trigger each one is. */
export function watcher<T extends { on: Trigger }>(entries: T[]): (event: StoredEvent) => T[] {
  const watched = entries.map((entry) => {
    const { nth = 1, ...fields } = entry.on;
    return { entry, fields, left: nth };
  });
  return (event) =>
    watched.filter((one) => has(event, one.fields) && --one.left === 0).map((one) => one.entry);
}

/** Fed a session's events in order, it gives the caption that begins at each, if one does. */
export function captioner(lesson: Lesson): (event: StoredEvent) => Caption | undefined {
  const due = watcher(lesson.captions);
  const nicknames = new Map<string, string>();
  return (event) => {
    const { seq, agent } = event;
    if (event.type === "agent_spawned") nicknames.set(agent, event.nickname);
    const text = due(event)
      .map((caption) => caption.text)
      .join(" ");
    return text
      ? { seq, text: text.replaceAll("{nickname}", () => nicknames.get(agent) ?? "The root") }
      : undefined;
  };
}
