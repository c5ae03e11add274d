import type { AgentInfo, SessionState } from "../generated/types.ts";
import type { Instance } from "./instance.ts";

/** A state with only what changed since the last one: each agent has its place in the list. */
type Changes = Omit<SessionState, "agents" | "approvals" | "limits"> &
  Partial<Pick<SessionState, "approvals" | "limits">> & { agents: [number, AgentInfo][]; count: number };

/** Keeps unchanged states and agents identical, and reads only the changed ones from the module. */
export class StateCache {
  readonly #instance: Instance;
  #state: SessionState | undefined;
  /** Never handed out, as a caller may sort what it gets. */
  readonly #agents: AgentInfo[] = [];

  constructor(instance: Instance) {
    this.#instance = instance;
  }

  at(seq: number): SessionState {
    const last = this.#state;
    if (last?.seq === seq) return last;
    const since = last && last.seq < seq ? last.seq : 0;
    const { agents: changed, count, ...rest } = this.#instance.query<Changes>("changes", seq, "", since);
    for (const [index, agent] of changed) this.#agents[index] = agent;
    const agents = last && changed.length === 0 ? last.agents : this.#agents.slice(0, count);
    this.#state = { ...last, ...rest, agents } as SessionState;
    return this.#state;
  }
}
