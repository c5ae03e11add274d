import type { Mail, Profile, Spawn, StoredEvent } from "../generated/types.ts";

/** What spans need to know from earlier events, those from before tracing began too. */
export class SessionFacts {
  sessionId: string | undefined;
  readonly profiles: Profile[] = [];
  readonly spawns: Map<string, Spawn> = new Map();
  /** The mail that set each agent to its open task. */
  readonly tasks: Map<string, Mail> = new Map();
  /** The mail that began the open run. */
  opening: Mail | undefined;

  learn(event: StoredEvent): void {
    if (event.type === "session_started") this.sessionId = event.id;
    else if (event.type === "profile_recorded") this.profiles.push(event.profile);
    else if (event.type === "agent_spawned") this.spawns.set(event.agent, event);
    else if (event.type === "task_finished") this.tasks.delete(event.agent);
    else if (event.type === "run_finished") {
      this.opening = undefined;
      this.tasks.clear();
    } else if (event.type === "message_queued" && event.kind !== "message") {
      this.opening ??= event;
      if (!this.tasks.has(event.agent)) this.tasks.set(event.agent, event);
    }
  }
}
