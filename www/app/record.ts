import type { Limits } from "ripieno";
import type { Lesson } from "../lessons/lesson.ts";

/** What the page keeps about a run beside its journal. It never holds a key. */
export interface RunRecord {
  id: string;
  title: string;
  created: number;
  /** The id of the run that it and its branches come from. */
  family: string;
  /** Its number among those branches. */
  branch?: number;
  /** The script that plays it. Without one it uses the chosen model. */
  lesson?: Lesson;
  /** Opened from a file, and so only watched. A branch of it can run. */
  imported?: boolean;
  remote?: { url: string; id?: string };
  limits?: Partial<Limits>;
  /** One TOML file for each role. They replace the lesson's roles. */
  roles?: string[];
  askBeforeWrites?: boolean;
}

export function newRecord(fields: Partial<RunRecord>): RunRecord {
  // `crypto.randomUUID` is missing from pages that are served over plain HTTP.
  const id = crypto.getRandomValues(new BigUint64Array(1)).join("");
  return { title: fields.lesson?.title ?? "", family: id, ...fields, id, created: Date.now() };
}

export const branchName = ({ branch }: RunRecord): string => (branch ? `Branch ${branch}` : "Original");
