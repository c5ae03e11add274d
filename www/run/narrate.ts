import type { StoredEvent } from "ripieno";
import type { Score } from "./score.ts";
import { clip, plural } from "./words.ts";

const MAIL = {
  user: "your message",
  task: "a task",
  message: "a message",
  review: "a review",
  result: "a summary",
};
const OUTCOME = {
  completed: "finishes its task",
  errored: "fails",
  interrupted: "is interrupted",
  shutdown: "is shut down",
};
const DECISION = {
  approved: "is approved",
  approved_for_session: "is approved for the session",
  denied: "is denied",
  abort: "is aborted",
};

/** One event in plain words, or nothing if it is bookkeeping that stepping passes over. */
export function narrate(event: StoredEvent | undefined, score: Score): string | undefined {
  if (!event) return undefined;
  const who = score.nameOf(event.agent);
  switch (event.type) {
    case "agent_spawned":
      return `${score.nameOf(event.parent)} spawns ${who}`;
    case "spawn_refused":
      return `${who}’s spawn is refused`;
    case "message_queued":
      return event.from
        ? `${score.nameOf(event.from)} sends ${who} ${MAIL[event.kind]}`
        : `${who} gets ${MAIL[event.kind]}`;
    case "message_delivered":
      return `${who} reads ${MAIL[event.kind]}${event.from ? ` from ${score.nameOf(event.from)}` : ""}`;
    case "request_started":
      return `${who} asks the model`;
    case "request_finished":
      return event.error ? `${who}’s request fails` : `The model answers ${who}`;
    case "retrying":
      return `${who} will try again in ${(event.delayMs / 1000).toFixed(1)} s`;
    case "tool_started":
      return `${who} calls ${clip(event.tool, 40)}`;
    case "tool_finished":
      return `${clip(event.tool, 40)} returns to ${who}`;
    case "approval_requested":
      return `${who} needs approval for ${clip(event.tool, 40)}`;
    case "approval_decided":
      return `${who}’s call ${DECISION[event.decision]}`;
    case "task_finished":
      return `${who} ${OUTCOME[event.outcome]}`;
    case "turn_aborted":
      return `${who}’s turn is cut short`;
    case "compacted":
      return `${who}’s transcript is compacted`;
    case "rolled_back":
      return `${who} forgets ${plural(event.turns, "turn")}`;
    case "agent_closed":
      return `${who} is closed`;
    case "agent_resumed":
      return `${who} is opened again`;
    case "run_finished":
      return event.error ? "The run ends early" : "The run is over";
    default:
      return undefined;
  }
}

/** The last event at or before `seq` that has words, or 0. */
export function notableAt(score: Score, seq: number): number {
  let at = Math.max(seq, 0);
  while (at > 0 && !narrate(score.event(at), score)) at--;
  return at;
}

/** The first event after `seq` that has words, or one past the end. */
export function notableAfter(score: Score, seq: number): number {
  let at = seq + 1;
  while (at <= score.events.length && !narrate(score.event(at), score)) at++;
  return at;
}
