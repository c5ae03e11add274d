import type { ComponentChildren, JSX } from "preact";
import { narrate, notableAt } from "../run/narrate.ts";
import type { Run } from "../run/run.ts";
import { Icon, IconButton } from "./icon.tsx";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 16];
const MARKS = new Set(["task", "message", "summary", "fault"]);

function isMoving({ player, working }: Run): boolean {
  return player.mode.value === "playing" || (player.mode.value === "following" && working.value);
}

function toggle(run: Run): void {
  if (isMoving(run)) run.player.pause();
  else if (!run.atEnd.value) run.player.play();
  else if (run.working.value) run.player.follow();
  else run.player.play(0);
}

/** The keys that move the cursor, wherever they have no other job. */
export function onTransportKey(run: Run, event: KeyboardEvent): void {
  const target = event.composedPath()[0] as Element;
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || run.lastSeq.value === 0)
    return;
  if (target.closest("textarea, select, dialog, [role=tab], input:not([type=range])")) return;
  if (event.key === " " ? target.closest("button, summary, a") : target.closest("input")) return;
  const action = {
    " ": () => toggle(run),
    ArrowLeft: () => run.player.step(-1),
    ArrowRight: () => run.player.step(1),
    Home: () => run.player.seek(0),
    End: () => run.player.follow(),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

export function Transport({ run, children }: { run: Run; children?: ComponentChildren }): JSX.Element {
  const { player, score } = run;
  const cursor = player.cursor.value;
  const moving = isMoving(run);
  const atEnd = run.atEnd.value;
  return (
    <div class="transport">
      <div class="buttons">
        <IconButton
          icon="start"
          label="Go to the start"
          disabled={cursor === 0}
          onClick={() => player.seek(0)}
        />
        <IconButton icon="back" label="Step back" disabled={cursor === 0} onClick={() => player.step(-1)} />
        <button
          type="button"
          class="square round"
          aria-label={moving ? "Pause" : "Play"}
          title="Space"
          onClick={() => toggle(run)}
        >
          <Icon name={moving ? "pause" : "play"} />
        </button>
        <IconButton icon="forward" label="Step forward" disabled={atEnd} onClick={() => player.step(1)} />
        <IconButton icon="end" label="Go to the end" disabled={atEnd} onClick={() => player.follow()} />
        <select
          class="quiet"
          aria-label="Speed"
          value={player.speed.value}
          onChange={(event) => {
            player.speed.value = Number(event.currentTarget.value);
          }}
        >
          {[...new Set([...SPEEDS, player.speed.value])].map((speed) => (
            <option key={speed} value={speed}>{`${speed}×`}</option>
          ))}
        </select>
      </div>
      <p class="moment">
        <span class="count">{`${cursor} / ${run.lastSeq.value}`}</span>
        <span role="status" aria-live={player.mode.value === "paused" ? "polite" : "off"}>
          {narrate(score.event(notableAt(score, cursor)), score) ?? "Before the run"}
        </span>
      </p>
      <TimelineKey kinds={[...score.strokeKinds]} />
      {children}
    </div>
  );
}

function TimelineKey({ kinds }: { kinds: string[] }): JSX.Element {
  return (
    <ul class="key" aria-hidden="true">
      {kinds.map((kind) => (
        <li key={kind}>
          <svg viewBox="0 -5 14 10" aria-hidden="true">
            <path class={`stroke-${kind}`} d={MARKS.has(kind) ? "M9 0H9" : "M0 0H14"} />
          </svg>
          {kind}
        </li>
      ))}
      <li>
        <span class="lane-queue">
          <i />
        </span>
        queue
      </li>
    </ul>
  );
}
