import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { lessons } from "../lessons/lesson.ts";
import type { Conductor } from "./conductor.ts";
import { Dialog } from "./dialog.tsx";
import type { RunRecord } from "./record.ts";
import type { Workbench } from "./workbench.ts";

interface Props {
  workbench: Workbench;
  conductor: Conductor;
}

export function Lessons({ workbench, conductor }: Props): JSX.Element {
  const shown = conductor.record.value.lesson?.id;
  // The whole view is made anew for another run, and the keyboard goes on at its prompt.
  const open = async (lesson: (typeof lessons)[number]): Promise<void> => {
    await workbench.openLesson(lesson);
    requestAnimationFrame(() => document.querySelector<HTMLElement>(".composer [type=submit]")?.focus());
  };
  return (
    <div class="scroller">
      <p class="lede">
        An orchestrator hands tasks to sub-agents. Each works in a transcript of its own, and only its summary
        comes back.
      </p>
      <p class="hint">Each lesson runs the real engine in this page, with a script in place of the model.</p>
      <ol class="lessons">
        {lessons.map((lesson) => (
          <li key={lesson.id}>
            <button
              type="button"
              class="quiet"
              aria-current={lesson.id === shown}
              onClick={() => open(lesson).catch(conductor.run.report)}
            >
              <b>{lesson.title}</b> <span>{lesson.summary}</span>
            </button>
          </li>
        ))}
      </ol>
    </div>
  );
}

export const branchName = ({ branch }: RunRecord): string => (branch ? `Branch ${branch}` : "Original");

export function Runs({ workbench, conductor, onClose }: Props & { onClose(): void }): JSX.Element {
  const [doomed, setDoomed] = useState<string>();
  const records = workbench.records.value.toReversed();
  const open = (record: RunRecord): Promise<void> =>
    workbench
      .open(record)
      .then(() => {}, conductor.run.report)
      .then(onClose);
  return (
    <Dialog title="Runs in this browser" onClose={onClose}>
      {records.length === 0 && <p class="hint form">There are none yet. Each run is kept here as it goes.</p>}
      <ul class="runs">
        {records.map((record) => (
          <li key={record.id}>
            <button
              type="button"
              class="quiet"
              aria-current={record.id === conductor.record.value.id}
              onClick={() => open(record)}
            >
              <b>{record.title || "Untitled"}</b>{" "}
              <span>
                {[
                  new Date(record.created).toLocaleString(undefined, {
                    dateStyle: "medium",
                    timeStyle: "short",
                  }),
                  record.branch && branchName(record),
                  record.lesson && "scripted",
                  record.remote && "remote",
                  workbench.isRunning(record) && "running",
                ]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
            </button>
            <button
              type="button"
              class={doomed === record.id ? "failed-text" : "quiet"}
              onClick={() =>
                doomed === record.id
                  ? workbench.remove(record).catch(conductor.run.report)
                  : setDoomed(record.id)
              }
            >
              {doomed === record.id ? "Delete for good" : "Delete"}
            </button>
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
