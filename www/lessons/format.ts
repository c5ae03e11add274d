// What a lesson's file holds, and how an edited one is read and written.
import { type Op, RipienoError, type SessionOptions, type StoredEvent } from "ripieno";
import { checkScript, type Pace, type StepsByAgent } from "ripieno/testing";
import {
  amount,
  boolean,
  type Check,
  isObject,
  listOf,
  must,
  objectOf,
  reject,
  string,
} from "../../js/shared/shape.ts";

/** Picks one stored event: the `nth` (by default the first) that has all of the other fields. */
export interface Trigger {
  type: StoredEvent["type"];
  nth?: number;
  [field: string]: unknown;
}

/** Something that the user, or bad luck, does during a run. It has one of `say`, `submit` and `crash`. */
export interface Action {
  on: Trigger;
  afterMs?: number;
  /** Further input for the root. */
  say?: string;
  submit?: Op;
  /** The agent that gets `submit`. */
  to?: string;
  /** Drops the session, and restores it from its store after `downMs`. */
  crash?: { downMs?: number };
}

/** A file's text or its lines. `times` repeats a line, with `{n}` counting from 1. */
export type LessonFile = string | (string | { line: string; times: number })[];

const OPTION_KEYS = [
  "instructions",
  "rootTools",
  "roles",
  "agentTools",
  "hideSpawnSettings",
  "forkTurns",
  "limits",
  "retry",
  "history",
  "seed",
] as const;

export interface Lesson {
  id: string;
  title: string;
  summary: string;
  prompt: string;
  options?: Pick<SessionOptions, (typeof OPTION_KEYS)[number]>;
  /** Gives the agents file tools. `sample` starts from the sample project, and `files` adds to it. */
  workspace?: { sample?: boolean; files?: Record<string, LessonFile>; needsApproval?: boolean };
  pace?: Pace;
  script: StepsByAgent;
  actions?: Action[];
  /** `{nickname}` in a text is the nickname of the event's agent. */
  captions: { on: Trigger; text: string }[];
}

const TRIGGER_TYPES: StoredEvent["type"][] = [
  "run_started",
  "run_finished",
  "agent_spawned",
  "spawn_refused",
  "agent_closed",
  "agent_resumed",
  "status_changed",
  "settings_changed",
  "turn_started",
  "turn_completed",
  "turn_aborted",
  "task_finished",
  "request_started",
  "request_finished",
  "retrying",
  "tool_started",
  "tool_finished",
  "wait_started",
  "approval_requested",
  "approval_decided",
  "message_queued",
  "message_delivered",
  "slot_released",
  "slot_taken",
  "compacted",
  "rolled_back",
  "stopped",
];

const MAX_TIMES = 10_000;

const object = must(isObject, "an object");
const words = must((value) => typeof value === "string" && value.trim() !== "", "a string that is not empty");
const upToMax = must(
  (value) => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= MAX_TIMES,
  `a whole number from 1 to ${MAX_TIMES}`,
);

const trigger: Check = (value, at) => {
  if (!isObject(value)) reject(at, 'must be an object such as { "type": "agent_spawned" }');
  if (!TRIGGER_TYPES.some((type) => type === value.type))
    reject(`${at}.type`, `must be one of ${TRIGGER_TYPES.join(", ")}`);
  if (value.nth !== undefined) upToMax(value.nth, `${at}.nth`);
};

const action: Check = (value, at) => {
  const deeds = { say: words, submit: object, crash: objectOf({ downMs: amount }) };
  objectOf({ on: trigger, afterMs: amount, to: words, ...deeds }, "on")(value, at);
  const given = Object.keys(deeds).filter((deed) => deed in (value as Action));
  if (given.length !== 1) reject(at, "needs exactly one of `say`, `submit` and `crash`");
};

const line: Check = (value, at) =>
  typeof value === "string" || objectOf({ line: string, times: upToMax }, "line", "times")(value, at);

const files: Check = (value, at) => {
  object(value, at);
  for (const [path, file] of Object.entries(value as object)) {
    if (typeof file !== "string") listOf(line)(file, `${at}[${JSON.stringify(path)}]`);
  }
};

const lesson = objectOf(
  {
    id: words,
    title: words,
    summary: string,
    prompt: words,
    // `createSession` checks the values, and names a wrong one.
    options: objectOf(Object.fromEntries(OPTION_KEYS.map((key) => [key, () => {}]))),
    workspace: objectOf({ sample: boolean, files, needsApproval: boolean }),
    pace: objectOf({ delayMs: amount, deltaMs: amount }),
    script: checkScript,
    actions: listOf(action),
    captions: listOf(objectOf({ on: trigger, text: words }, "on", "text")),
  },
  ...["id", "title", "summary", "prompt", "script", "captions"],
);

/** Reads an edited lesson. A mistake is an `invalid_config` error whose message names its place. */
export function parseLesson(text: string): Lesson {
  let value: unknown;
  try {
    value = JSON.parse(text.replace(/^\uFEFF/, ""));
  } catch (cause) {
    throw new RipienoError("invalid_config", `The lesson is not valid JSON: ${(cause as Error).message}`, {
      cause,
    });
  }
  lesson(value, "lesson");
  return value as Lesson;
}

const LINE_WIDTH = 100;

function printed(value: unknown, indent: string, width: number): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const [open, close, gap] = Array.isArray(value) ? ["[", "]", ""] : ["{", "}", " "];
  const parts = (inner: string, room: number): string[] =>
    Object.entries(value).map(([key, entry]) => {
      const label = Array.isArray(value) ? "" : `${JSON.stringify(key)}: `;
      return label + printed(entry, inner, room - label.length);
    });
  const flat = `${open}${gap}${parts("", Infinity).join(", ")}${gap}${close}`;
  if (flat.length <= width) return flat;
  const inner = `${indent}  `;
  return `${open}\n${inner}${parts(inner, LINE_WIDTH - inner.length).join(`,\n${inner}`)}\n${indent}${close}`;
}

/** A lesson as JSON for an editor, with whatever fits on one line. */
export function lessonText(shown: Lesson): string {
  return `${printed(shown, "", LINE_WIDTH)}\n`;
}
