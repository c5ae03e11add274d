import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Dialog } from "./dialog.tsx";
import type { PageProps } from "./props.ts";
import { branchName, type RunRecord } from "./record.ts";

export function Runs({ workbench, conductor, onClose }: PageProps & { onClose(): void }): JSX.Element {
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
