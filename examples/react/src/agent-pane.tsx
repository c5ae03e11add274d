import { memo, useSyncExternalStore } from "react";
import type { AgentInfo } from "ripieno";
import type { Desk } from "./desk.ts";

// The lead's answer is JSON, and the report shows that.
const OF_LEAD = ["user", "commentary", "tool_call"];
const OF_RESEARCHER = ["task", "commentary", "tool_call", "answer"];

/** `agent` is the same object until that agent changes, so one agent's work renders no other pane. */
export const AgentPane = memo(function AgentPane({ desk, agent }: { desk: Desk; agent: AgentInfo }) {
  const shown = agent.parent ? OF_RESEARCHER : OF_LEAD;
  const items = desk.session.transcript(agent.path).filter((item) => shown.includes(item.type));
  const status = typeof agent.status === "string" ? agent.status : Object.keys(agent.status)[0];
  return (
    <article aria-label={agent.path}>
      <header>
        <h2>{agent.nickname ?? "Lead"}</h2>
        <span className="status">{agent.activity === "idle" ? status : agent.activity}</span>
      </header>
      <small>
        {agent.path} · {agent.usage.input + agent.usage.output} tokens
      </small>
      {items.map((item, index) => (
        <p key={index} className={item.type}>
          {item.name} {item.text}
        </p>
      ))}
      <Writing desk={desk} path={agent.path} />
    </article>
  );
});

function Writing({ desk, path }: { desk: Desk; path: string }) {
  const text = useSyncExternalStore(desk.writing.subscribe, () => desk.writing.get()[path]);
  return text ? <p className="writing">{text}</p> : null;
}
