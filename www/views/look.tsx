import type { JSX } from "preact";
import type { AgentInfo } from "ripieno";
import { Icon, type IconName } from "./icon.tsx";

/** How an agent's state is drawn: each has its own sign and word, so colour is never the only clue. */
export interface Look {
  tone: "idle" | "working" | "waiting" | "approval" | "retrying" | "done" | "failed" | "stopped";
  icon: IconName;
  word: string;
}

const LOOKS = {
  queued: { tone: "waiting", icon: "dots", word: "Queued for a slot" },
  thinking: { tone: "working", icon: "bars", word: "Working" },
  retrying: { tone: "retrying", icon: "retry", word: "Retrying" },
  compacting: { tone: "working", icon: "squeeze", word: "Compacting" },
  tool: { tone: "working", icon: "tool", word: "Using a tool" },
  approval: { tone: "approval", icon: "ask", word: "Needs approval" },
  waiting: { tone: "waiting", icon: "hold", word: "Waiting" },
  pending_init: { tone: "idle", icon: "ring", word: "Ready" },
  running: { tone: "waiting", icon: "hold", word: "Waiting" },
  interrupted: { tone: "stopped", icon: "stop", word: "Interrupted" },
  shutdown: { tone: "stopped", icon: "dash", word: "Closed" },
  not_found: { tone: "stopped", icon: "dash", word: "Missing" },
  completed: { tone: "done", icon: "check", word: "Done" },
  errored: { tone: "failed", icon: "close", word: "Failed" },
} satisfies Record<string, Look>;

export function lookOf({ activity, status }: AgentInfo): Look {
  if (activity !== "idle") return LOOKS[activity];
  if (typeof status === "string") return LOOKS[status];
  return "completed" in status ? LOOKS.completed : LOOKS.errored;
}

export function Sign({ look }: { look: Look }): JSX.Element {
  return (
    <span class={`sign ${look.tone}`}>
      <Icon name={look.icon} />
    </span>
  );
}
