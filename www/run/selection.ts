import { batch, signal } from "@preact/signals";
import type { AgentInfo } from "ripieno";
import { ROOT } from "./words.ts";

/** What the reader has chosen to look at. */
export class Selection {
  readonly agent = signal(ROOT);
  readonly tab = signal("transcripts");
  /** How many transcripts fit side by side. */
  readonly room = signal(2);
  /** Until the reader chooses, the first agents fill the room. */
  readonly #chosen = signal<string[] | undefined>(undefined);

  panes(agents: AgentInfo[]): AgentInfo[] {
    const chosen = this.#chosen.value?.flatMap((path) => agents.find((agent) => agent.path === path) ?? []);
    return chosen?.length ? chosen : agents.slice(0, this.room.value);
  }

  /** Shows that agent's transcript, in place of the last one unless there is room or it goes `beside` them. */
  select(path: string, agents: AgentInfo[], beside = false): void {
    const open = this.panes(agents).map((agent) => agent.path);
    batch(() => {
      this.agent.value = path;
      if (this.tab.value !== "request") this.tab.value = "transcripts";
      if (open.includes(path)) return;
      this.#chosen.value = [...(beside || open.length < this.room.value ? open : open.slice(0, -1)), path];
    });
  }

  hide(path: string, agents: AgentInfo[]): void {
    this.#chosen.value = this.panes(agents).flatMap((agent) => (agent.path === path ? [] : agent.path));
  }
}
