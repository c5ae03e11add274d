import type { StoredEvent } from "../generated/types.ts";
import { pacer } from "./pace.ts";
import { DEFAULT_NAME, Recording } from "./records.ts";
import { limitsOf, type WorkspaceLimits } from "./tree.ts";
import { viewOf, type WorkspaceView } from "./view.ts";

export interface HistoryOptions extends WorkspaceLimits {
  /** The workspace's `name`. */
  name?: string;
}

/** A workspace's files at any event of a journal. */
export interface WorkspaceHistory {
  /**
   * The files just after event `seq`, or after the last. It is the same object until a file changes,
   * and undefined where no files are recorded yet.
   */
  at(seq?: number): WorkspaceView | undefined;
  /** Follows a live session: adds its next events, skipping any that are already here. */
  extend(events: Iterable<StoredEvent>): Promise<void>;
}

/** Reads the workspace out of a session's stored events. */
export async function workspaceHistory(
  events: Iterable<StoredEvent>,
  options: HistoryOptions = {},
): Promise<WorkspaceHistory> {
  const { name = DEFAULT_NAME } = options;
  const recording = new Recording(limitsOf(options));
  /** By step. */
  const moments: { seq: number; view?: WorkspaceView }[] = [];
  let lastSeq = 0;
  let reading = Promise.resolve();

  async function read(more: StoredEvent[]): Promise<void> {
    const pace = pacer();
    for (const event of more) {
      if (event.type !== "tool_state" || event.name !== name || event.seq <= lastSeq) continue;
      await recording.add(event.data);
      lastSeq = event.seq;
      if (recording.tree?.files.step() === moments.length) moments.push({ seq: event.seq });
      await pace();
    }
  }

  const history: WorkspaceHistory = {
    at(seq = lastSeq) {
      const step = moments.findLastIndex((moment) => moment.seq <= seq);
      const [moment, { tree }] = [moments[step], recording];
      if (!moment || !tree) return undefined;
      moment.view ??= viewOf(() => tree, step);
      return moment.view;
    },
    extend(more) {
      const copy = [...more];
      reading = reading.then(() => read(copy));
      return reading;
    },
  };
  await history.extend(events);
  return history;
}
