import type { JSX } from "preact";
import type { AgentInfo } from "ripieno";
import { latest } from "../run/sorted.ts";
import { amount, nameOf } from "../run/words.ts";
import type { ViewProps } from "./props.ts";
import { VirtualList } from "./virtual-list.tsx";

interface BarProps {
  label: string;
  path?: string;
  tokens: number;
  most: number;
  kind: string;
  estimated: boolean;
}

function Bar({ label, path, tokens, most, kind, estimated }: BarProps): JSX.Element {
  return (
    <div class="bar">
      <span class="bar-label">
        {label} {path && <code class="hint">{path.replace("/root/", "")}</code>}
      </span>
      <span class="bar-track">
        <i class={kind} style={{ width: `${(100 * tokens) / Math.max(most, 1)}%` }} />
      </span>
      <b>{amount(tokens, estimated)}</b>
    </div>
  );
}

/** How much each agent has to read, and how much of the sub-agents' work their parents were spared. */
export function Isolation({ run }: ViewProps): JSX.Element {
  const { agents, seq } = run.state.value;
  let stayed = 0;
  let reached = 0;
  for (const agent of agents.slice(1)) {
    const lane = run.score.lane(agent.path);
    const passed = latest(lane.passed, seq)?.tokens ?? 0;
    reached += passed;
    stayed += Math.max((latest(lane.produced, seq)?.tokens ?? 0) - passed, 0);
  }
  const largest = agents.reduce((most, agent) => Math.max(most, agent.contextTokens), 0);
  const render = (agent: AgentInfo): JSX.Element => (
    <Bar
      label={nameOf(agent)}
      path={agent.depth > 0 ? agent.path : ""}
      tokens={agent.contextTokens}
      most={largest}
      kind={agent.depth === 0 ? "from-task" : "from-instructions"}
      estimated={agent.usageEstimated || run.scripted.value}
    />
  );
  const most = Math.max(stayed, reached);
  return (
    <div class="sheet">
      <section class="sheet-figure" aria-label="Isolation">
        <p class="lede">
          {stayed > 0 ? (
            <>
              <strong>{Math.floor((100 * stayed) / (stayed + reached))}%</strong> of what the sub-agents read
              and wrote stayed with them.
            </>
          ) : (
            "No sub-agent has kept any work out of its parent’s context."
          )}
        </p>
        <Bar label="Stayed in children" tokens={stayed} most={most} kind="from-own" estimated />
        <Bar label="Reached a parent" tokens={reached} most={most} kind="from-reports" estimated />
        <p class="hint">Tokens, estimated at four characters each.</p>
      </section>
      <div class="sheet-head">
        <h2>Context size of each agent, in tokens</h2>
      </div>
      <VirtualList label="Context sizes" rows={agents} rowHeight={30} render={render} />
    </div>
  );
}
