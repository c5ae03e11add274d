import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Captioner, Run } from "../run/run.ts";
import { lastIndexUpTo } from "../run/sorted.ts";
import { IconButton } from "./icon.tsx";

interface Props {
  run: Run;
  title: string;
  /** Shown before the first caption. */
  intro: string;
  captioner?: Captioner | undefined;
}

/** The heading over the tree: one sentence at a time, tied to the cursor. */
export function Captions({ run, title, intro, captioner }: Props): JSX.Element {
  const { player } = run;
  const [guided, setGuided] = useState(false);
  useLayoutEffect(() => {
    player.nextHold = (seq) =>
      guided ? captioner?.(run).find((caption) => caption.seq > seq)?.seq : undefined;
  }, [run, player, guided, captioner]);

  const captions = run.lastSeq.value > 0 ? (captioner?.(run) ?? []) : [];
  const index = lastIndexUpTo(captions, player.cursor.value, (caption) => caption.seq);
  const text = captions[index]?.text ?? intro;
  const next = captions[index + 1];
  return (
    <div class="captions">
      <div class="caption-head">
        <h1>{title}</h1>
        {run.scripted.value && <span class={run.begun.value ? "tag" : "tag early"}>Scripted run</span>}
        {captioner && (
          <label class="check">
            <input type="checkbox" checked={guided} onChange={() => setGuided(!guided)} /> Pause at captions
          </label>
        )}
        {captions.length > 0 && (
          <span class="buttons">
            <IconButton
              icon="back"
              label="Previous caption"
              disabled={index < 0}
              onClick={() => player.seek(captions[index - 1]?.seq ?? 0)}
            />
            <span class="count">{`${index + 1} / ${captions.length}`}</span>
            <IconButton
              icon="forward"
              label="Next caption"
              disabled={!next && player.mode.value === "following"}
              onClick={() => (next ? player.seek(next.seq) : player.follow())}
            />
          </span>
        )}
      </div>
      <div aria-live="polite">
        {text && (
          <p class="caption" key={text}>
            {text
              .split("`")
              .map((part, position) => (position % 2 ? <code key={position}>{part}</code> : part))}
          </p>
        )}
      </div>
    </div>
  );
}
