// The lessons, and all that the viewer needs to edit, run and caption one.
import agentLoop from "./agent-loop.json" with { type: "json" };
import approvals from "./approvals.json" with { type: "json" };
import contextRot from "./context-rot.json" with { type: "json" };
import failureLab from "./failure-lab.json" with { type: "json" };
import forkTurns from "./fork-turns.json" with { type: "json" };
import type { Lesson } from "./format.ts";
import limits from "./limits.json" with { type: "json" };
import messages from "./messages.json" with { type: "json" };
import nicknames from "./nicknames.json" with { type: "json" };
import parallelReview from "./parallel-review.json" with { type: "json" };
import roles from "./roles.json" with { type: "json" };

export { captioner } from "./captions.ts";
export { type Lesson, lessonText, parseLesson } from "./format.ts";
export { lessonOptions, playLesson, workspaceOf } from "./play.ts";

/** In teaching order. TypeScript widens the strings of JSON, so a test checks each file with `parseLesson`. */
export const lessons = [
  agentLoop,
  parallelReview,
  contextRot,
  limits,
  nicknames,
  forkTurns,
  messages,
  roles,
  approvals,
  failureLab,
] as Lesson[];

export const firstLesson = parallelReview as Lesson;
