import type { JSX } from "preact";
import { useMemo, useRef } from "preact/hooks";
import type { AgentInfo } from "ripieno";
import { latest } from "../run/sorted.ts";
import { amount, clip, nameOf, plural, spent } from "../run/words.ts";
import { Dots } from "./dots.tsx";
import { Icon } from "./icon.tsx";
import { Letters } from "./letters.tsx";
import { type Look, lookOf, Sign } from "./look.tsx";
import type { ViewProps } from "./props.ts";
import { layoutTree, type Place } from "./tree-layout.ts";
import { useSize } from "./use-size.ts";

const ROOMY_PX = 240;

const box = ({ x, y, width, height }: Place): Record<string, string> => ({
  translate: `${x}px ${y}px`,
  width: `${width}px`,
  height: `${height}px`,
});

/** Before a run, empty places show where sub-agents will go. */
function withGhosts(root: AgentInfo): AgentInfo[] {
  return [root, ...["a", "b", "c"].map((path) => ({ ...root, path, parent: root.path, depth: 1 }))];
}

export function Tree({ run, selection, options }: ViewProps): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  const { agents, seq } = run.state.value;
  const untouched = !run.begun.value && agents.length === 1 && options?.agentTools !== false;
  // Agents are only ever added, so their count fixes the shape.
  const layout = useMemo(
    () => layoutTree(untouched && agents[0] ? withGhosts(agents[0]) : agents, size.width, size.height),
    [agents.length, untouched, size],
  );
  const selected = layout.places.has(selection.agent.value) ? selection.agent.value : agents[0]?.path;

  const edges = { idle: "", done: "", busy: "", ghost: "" };
  const nodes: JSX.Element[] = [];
  const ghosts: JSX.Element[] = [];
  const dots: [Look, Place][] = [];
  for (const [path, place] of size.width > 0 ? layout.places : []) {
    const agent = agents[place.index];
    if (!agent) {
      edges.ghost += place.edge;
      ghosts.push(
        <div key={path} class="ghost" style={box(place)} aria-hidden="true">
          a sub-agent
        </div>,
      );
      continue;
    }
    const look = lookOf(agent);
    if (place.density === "dot") dots.push([look, place]);
    edges[agent.status === "running" ? "busy" : look.tone === "done" ? "done" : "idle"] += place.edge;
    const tool = agent.activity === "tool" ? latest(run.score.lane(path).calls, seq)?.tool : undefined;
    nodes.push(<Node key={path} agent={agent} place={place} tool={tool} selected={path === selected} />);
  }

  const choose = (node: Element | null | undefined, beside: boolean): void => {
    if (!(node instanceof HTMLElement) || !node.dataset.path) return;
    node.focus();
    selection.select(node.dataset.path, agents, beside);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const node = event.target as Element;
    const moves: Record<string, Element | null> = {
      ArrowDown: node.nextElementSibling,
      ArrowUp: node.previousElementSibling,
      Enter: node,
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    choose(moves[event.key], event.shiftKey);
  };

  return (
    <div class="tree" ref={frame}>
      <div class="tree-scroll">
        <div
          class="tree-sheet"
          style={{ width: `${layout.width}px`, height: `${layout.height}px`, zoom: `${layout.zoom}` }}
        >
          <svg class="edges" aria-hidden="true">
            {Object.entries(edges).map(([kind, path]) => (
              <path key={kind} class={`edge-${kind}`} d={path} />
            ))}
            <Dots dots={dots} />
          </svg>
          {ghosts}
          <div
            role="tree"
            aria-label="Agents"
            onKeyDown={onKeyDown}
            onClick={(event) => choose((event.target as Element).closest(".node"), event.shiftKey)}
          >
            {nodes}
          </div>
          <Letters run={run} layout={layout} />
        </div>
      </div>
    </div>
  );
}

interface NodeProps {
  agent: AgentInfo;
  place: Place;
  tool: string | undefined;
  selected: boolean;
}

function Node({ agent, place, tool, selected }: NodeProps): JSX.Element {
  return useMemo(() => {
    const look = lookOf(agent);
    const name = nameOf(agent);
    const role = agent.depth === 0 ? "orchestrator" : agent.role;
    const activity = tool ? `Using ${clip(tool, 40)}` : look.word;
    const task = clip(agent.task ?? (agent.depth === 0 ? "Hands out tasks, reads summaries" : ""), 200);
    const count = spent(agent.usage) > 0 && amount(spent(agent.usage), agent.usageEstimated);
    const tokens = count && `${count} tokens`;
    const roomy = place.width >= ROOMY_PX;
    const tight = place.density === "row" && !roomy;
    const model = place.density === "card" && roomy && activity.length <= 14 && agent.model;
    const spend = place.density === "row" ? roomy && count : tokens;
    const label = [name, !tight && role, activity, model, spend, task, tight && role]
      .filter(Boolean)
      .join(", ");
    const dot = place.density === "dot";
    const full = place.density === "card" || place.density === "row";
    return (
      <div
        role="treeitem"
        class={dot ? "node dot" : `node ${place.density} is-${look.tone}`}
        style={box(place)}
        data-path={agent.path}
        tabIndex={selected ? 0 : -1}
        aria-level={agent.depth + 1}
        aria-selected={selected}
        aria-label={label}
        title={[`${name} (${agent.path})`, role, activity, agent.model, tokens, task]
          .filter(Boolean)
          .join("\n")}
      >
        {!dot && <Sign look={look} />}
        {!dot && <span class="name">{name} </span>}
        {full && (
          <>
            <span class="role">{!tight && role} </span>
            <span class="foot">
              <span class="activity">{activity} </span>
              <span class="spend">
                {model && <span class="model">{model} </span>}
                {spend && <span>{spend} </span>}
              </span>
            </span>
            <span class="task">{task}</span>
          </>
        )}
        {agent.queued > 0 && full && (
          <span
            class="mail-count"
            data-count={agent.queued}
            title={`${plural(agent.queued, "item")} in its queue`}
          >
            <Icon name="mail" />
          </span>
        )}
      </div>
    );
  }, [agent, place, tool, selected]);
}
