import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Run } from "../run/run.ts";
import type { Lane } from "../run/score.ts";
import { plural, ROOT } from "../run/words.ts";
import type { ViewProps } from "./props.ts";
import { useVirtual } from "./use-virtual.ts";

const LANE_HEIGHT = 18;
const MAIL_SHOWN = 4;
// Later ones are drawn on top.
const STROKES = [
  "wait",
  "model",
  "tool",
  "approval",
  "retry",
  "task",
  "message",
  "summary",
  "fault",
] as const;

/** A staff for each agent, with the root's pinned. Dragging across it scrubs. */
export function Timeline({ run, selection }: ViewProps): JSX.Element {
  const { score, player } = run;
  const scroller = useRef<HTMLDivElement>(null);
  const ruler = useRef<HTMLDivElement>(null);
  const lastSeq = run.lastSeq.value;
  const { agents, seq } = run.state.value;
  const lanes = score.children;
  const list = useVirtual(scroller, { count: lanes.length, estimateSize: () => LANE_HEIGHT, overscan: 2 });
  const selected = selection.agent.value;
  useEffect(() => {
    const index = lanes.findIndex((lane) => lane.path === selected);
    if (index >= 0) list.scrollToIndex(index);
  }, [lanes, list, selected]);
  // A live run is drawn with room to grow, so that it does not shrink on every event.
  const span = run.working.value
    ? Math.max(8000, 1.5 ** Math.ceil(Math.log(score.duration + 1) / Math.log(1.5)))
    : score.duration;

  const scrub = (event: PointerEvent): void => {
    const { left, width } = (ruler.current as HTMLElement).getBoundingClientRect();
    player.seek(score.seqAt(((event.clientX - left) / width) * span));
  };
  const onPointerDown = (event: PointerEvent): void => {
    const target = event.target as Element;
    const path = target.closest<HTMLElement>(".lane-name")?.dataset.path;
    if (path) selection.select(path, agents);
    if (!target.closest(".staff")) return;
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    scrub(event);
  };
  const staff = (lane: Lane, index: number): JSX.Element => (
    <Staff
      key={lane.path}
      run={run}
      lane={lane}
      span={span}
      queued={agents[index]?.queued ?? 0}
      selected={lane.path === selected}
    />
  );
  const items = list.getVirtualItems();

  return (
    <div
      class="timeline"
      onPointerDown={onPointerDown}
      onPointerMove={(event) => event.currentTarget.hasPointerCapture(event.pointerId) && scrub(event)}
    >
      <input
        type="range"
        class="unseen"
        aria-label="Position"
        aria-valuetext={`Event ${seq} of ${lastSeq}`}
        min={0}
        max={lastSeq}
        value={seq}
        onInput={(event) => player.seek(event.currentTarget.valueAsNumber)}
      />
      <div class="lanes pinned">{staff(score.lane(ROOT), 0)}</div>
      <section
        class="lanes"
        ref={scroller}
        aria-label="Timeline"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        tabIndex={0}
      >
        <div style={{ height: `${list.getTotalSize()}px`, paddingTop: `${items[0]?.start ?? 0}px` }}>
          {items.map(({ index }) => staff(lanes[index] as Lane, index + 1))}
        </div>
      </section>
      <div class="ruler-frame">
        <div class="ruler" ref={ruler}>
          <div class="playhead" style={{ translate: `${(100 * score.timeOf(seq)) / Math.max(span, 1)}%` }} />
        </div>
      </div>
    </div>
  );
}

interface StaffProps {
  run: Run;
  lane: Lane;
  span: number;
  queued: number;
  selected: boolean;
}

function Staff({ run, lane, span, queued, selected }: StaffProps): JSX.Element {
  const { score } = run;
  // Reading a signal makes the staff redraw as the run grows, and else only when its props change.
  const end = score.timeOf(run.lastSeq.value);
  const strokes = { ...lane.strokes };
  for (const { kind, from } of lane.open.values()) strokes[kind] = `${strokes[kind] ?? ""}M${from} 0H${end}`;
  return (
    <div class={selected ? "lane selected" : "lane"}>
      <span class="lane-name" data-path={lane.path}>
        {score.nameOf(lane.path)}
      </span>
      <svg
        class="staff"
        viewBox={`0 -1 ${Math.max(span, 1)} 2`}
        preserveAspectRatio="none"
        aria-hidden="true"
      >
        <path class="stroke-line" d={`M0 0H${span}`} />
        {STROKES.map(
          (kind) => strokes[kind] && <path key={kind} class={`stroke-${kind}`} d={strokes[kind]} />,
        )}
      </svg>
      <span class="lane-queue" title={`${plural(queued, "item")} in its queue`}>
        {queued > MAIL_SHOWN ? queued : Array.from({ length: queued }, (_, index) => <i key={index} />)}
      </span>
    </div>
  );
}
