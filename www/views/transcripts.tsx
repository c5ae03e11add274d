import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { AgentInfo, Op } from "ripieno";
import type { Controls } from "../run/controls.ts";
import type { Run } from "../run/run.ts";
import { latest } from "../run/sorted.ts";
import { nameOf, preview, ROOT } from "../run/words.ts";
import { Icon, IconButton } from "./icon.tsx";
import { lookOf, Sign } from "./look.tsx";
import type { ViewProps } from "./props.ts";
import { earlyOutputs, type Row, RowView, rowsOf } from "./transcript-rows.tsx";
import { useSize } from "./use-size.ts";
import { VirtualList } from "./virtual-list.tsx";

const PANE_WIDTH = 290;
const MAIL_SHOWN = 3;

export function Transcripts({ run, selection, controls }: ViewProps): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const { width } = useSize(frame);
  useLayoutEffect(() => {
    if (width > 0) selection.room.value = Math.max(1, Math.floor(width / PANE_WIDTH));
  }, [selection, width]);
  const selected = selection.agent.value;
  useEffect(() => {
    const pane = frame.current?.querySelector<HTMLElement>(".pane.selected");
    if (pane) frame.current?.scrollTo({ left: pane.offsetLeft + pane.offsetWidth - width });
  }, [selected, width]);

  const { agents } = run.state.value;
  const panes = selection.panes(agents);
  const next = agents.find((agent) => !panes.includes(agent));
  return (
    <div class="panes" ref={frame}>
      {panes.map((agent) => (
        <Pane key={agent.path} run={run} agent={agent} controls={controls} selected={agent.path === selected}>
          {next && agent === panes.at(-1) && (
            <IconButton
              icon="plus"
              label="Add a transcript"
              onClick={() => selection.select(next.path, agents, true)}
            />
          )}
          {panes.length > 1 && (
            <IconButton
              icon="dash"
              label={`Hide ${nameOf(agent)}’s transcript`}
              onClick={() => selection.hide(agent.path, agents)}
            />
          )}
        </Pane>
      ))}
    </div>
  );
}

interface PaneProps {
  run: Run;
  agent: AgentInfo;
  controls: Controls | undefined;
  selected: boolean;
  children: ComponentChildren;
}

function Pane({ run, agent, controls, selected, children }: PaneProps): JSX.Element {
  const { path, status } = agent;
  const { seq, run: outcome } = run.state.value;
  const lane = run.score.lane(path);
  const forked = useMemo(() => {
    return lane.spawn && lane.spawn.forkTurns !== 0 ? run.replay.transcript(path, lane.spawn.seq).length : 0;
  }, [run, lane]);
  const stored = useMemo(() => {
    const compacted =
      forked > 0 && lane.events.some((event) => event.type === "compacted" && event.seq <= seq);
    const items = seq > 0 ? run.replay.transcript(path, seq) : [];
    return rowsOf([...items, ...earlyOutputs(lane, items, seq)], compacted ? 0 : forked);
  }, [run, path, run.score.revision(path, seq)]);

  const rows = stored.slice();
  const answer = path === ROOT && outcome?.finished && !outcome.error ? outcome.text : null;
  if (answer) {
    const last = rows.at(-1);
    if (last?.kind === "item" && last.item.text === answer) rows.pop();
    rows.push({ kind: "final", text: answer });
  }
  if (agent.activity === "thinking") rows.push({ kind: "draft" });
  const lastEvent = latest(lane.events, seq);
  if (lastEvent?.type === "retrying") {
    rows.push({ kind: "failure", text: `Attempt ${lastEvent.attempt} failed: ${lastEvent.message}` });
  }
  if (typeof status === "object" && "errored" in status) rows.push({ kind: "failure", text: status.errored });

  const name = nameOf(agent);
  const render = (row: Row): ComponentChildren => <RowView row={row} run={run} path={path} />;
  return (
    <div class={selected ? "pane selected" : "pane"}>
      <div class="pane-head">
        <Sign look={lookOf(agent)} />
        <h2 class="name">{name}</h2>
        <code class="gist">{path}</code>
        {children}
      </div>
      <VirtualList label={`${name}’s transcript`} rows={rows} render={render} rowHeight={44} followEnd />
      {agent.queued > 0 && <Queue run={run} agent={agent} seq={seq} />}
      {controls && path !== ROOT && run.atEnd.value && (
        <AgentControls run={run} agent={agent} controls={controls} />
      )}
    </div>
  );
}

function Queue({ run, agent, seq }: { run: Run; agent: AgentInfo; seq: number }): JSX.Element {
  const mailbox = useMemo(() => run.replay.mailbox(agent.path, seq), [run, agent]);
  return (
    <div class="queue">
      <span class="label">
        Queue <b>{mailbox.length}</b>
      </span>
      <ol aria-label={`${nameOf(agent)}’s queue`}>
        {mailbox.slice(0, MAIL_SHOWN).map((mail) => (
          <li key={mail.seq}>
            <b>{`${mail.kind === "result" ? "summary" : mail.kind}${mail.from ? ` from ${run.score.nameOf(mail.from)}` : ""}`}</b>{" "}
            {preview(mail.text)}
          </li>
        ))}
      </ol>
    </div>
  );
}

/** Talks to one sub-agent. */
function AgentControls({
  run,
  agent,
  controls,
}: {
  run: Run;
  agent: AgentInfo;
  controls: Controls;
}): JSX.Element {
  const [text, setText] = useState("");
  const name = nameOf(agent);
  const closed = agent.status === "shutdown";
  const submit = (op: Op): void => void controls.submit(op, agent.path).catch(run.report);
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    if (text.trim())
      controls.submit({ type: "user_input", text }, agent.path).then(() => setText(""), run.report);
  };
  return (
    <form class="agent-controls" onSubmit={onSubmit}>
      <input
        aria-label={`Message ${name}`}
        placeholder={closed ? `${name} is closed` : `Message ${name}`}
        disabled={closed}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      {text && (
        <button type="submit" class="quiet square" aria-label={`Deliver to ${name}`}>
          <Icon name="send" />
        </button>
      )}
      <IconButton
        icon="stop"
        label={`Interrupt ${name}`}
        disabled={agent.activity === "idle"}
        onClick={() => submit({ type: "interrupt" })}
      />
      <IconButton
        icon="close"
        label={`Close ${name}`}
        disabled={closed}
        onClick={() => submit({ type: "shutdown" })}
      />
    </form>
  );
}
