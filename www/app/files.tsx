import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import {
  type FileChange,
  saveToFolder,
  toZip,
  type WorkspaceHistory,
  type WorkspaceView,
  workspaceHistory,
} from "ripieno/workspace";
import { plural } from "../run/words.ts";
import { IconButton } from "../views/icon.tsx";
import { VirtualList } from "../views/virtual-list.tsx";
import type { Conductor } from "./conductor.ts";
import { download } from "./export.ts";
import { openFiles, openFolder, pickFiles } from "./import.ts";
import type { PageProps } from "./props.ts";
import { startingWorkspace } from "./session-options.ts";

const LINE_KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** The workspace as it was at the cursor. Before the journal has it, the files that the run starts with. */
function useWorkspace(conductor: Conductor): WorkspaceView | undefined {
  const { run, record } = conductor;
  const [starting, setStarting] = useState<WorkspaceView>();
  const read = useSignal<{ history: WorkspaceHistory; upTo: number } | undefined>(undefined);
  const reading = useRef(Promise.resolve());
  const lastSeq = run.lastSeq.value;
  const begun = run.begun.value;
  useEffect(() => {
    if (!begun && !record.value.remote)
      startingWorkspace(record.value, conductor.files).then(setStarting, run.report);
  }, [conductor, begun, conductor.files]);
  useEffect(() => {
    const catchUp = async (): Promise<void> => {
      const { history, upTo } = read.peek() ?? { history: await workspaceHistory([]), upTo: 0 };
      await history.extend(run.score.events.slice(upTo, lastSeq));
      read.value = { history, upTo: lastSeq };
    };
    reading.current = reading.current.then(catchUp).catch(run.report);
  }, [run, read, lastSeq]);
  return read.value?.history.at(Math.min(run.player.cursor.value, read.value.upTo)) ?? starting;
}

export function Files({ workbench, conductor }: PageProps): JSX.Element {
  const { run, folder, notice } = conductor;
  const view = useWorkspace(conductor);
  const [shown, setShown] = useState<string>();
  const changes = useMemo(() => new Map(view?.changes().map((change) => [change.path, change])), [view]);
  const paths = useMemo(() => [...new Set([...changes.keys(), ...(view?.paths() ?? [])])], [view, changes]);
  const action = (label: string, act: () => unknown): JSX.Element => (
    <button type="button" onClick={run.attempt(act)}>
      {label}
    </button>
  );

  const chooseFolder = async (): Promise<void> => {
    const picker = Reflect.get(window, "showDirectoryPicker") as
      | (() => Promise<FileSystemDirectoryHandle>)
      | undefined;
    const source = picker
      ? await picker().catch((error: Error) => (error.name === "AbortError" ? [] : Promise.reject(error)))
      : await pickFiles({ webkitdirectory: true });
    if (!Array.isArray(source) || source.length > 0) await openFolder(workbench, source);
  };
  const saveBack = async (files: WorkspaceView, to: FileSystemDirectoryHandle): Promise<void> => {
    const { saved, conflicts } = await saveToFolder(files, to);
    if (conflicts.length > 0)
      throw new Error(
        `Nothing was saved, as it would overwrite something else on disk: ${conflicts.join(", ")}`,
      );
    notice.value = `Saved ${plural(saved.length, "file")} to ${to.name}.`;
  };

  if (view && shown !== undefined) {
    return (
      <FileView view={view} path={shown} change={changes.get(shown)} onBack={() => setShown(undefined)} />
    );
  }
  const row = (path: string): JSX.Element => {
    const change = changes.get(path);
    return (
      <button type="button" class="quiet file" onClick={() => setShown(path)}>
        <code class="gist">{path}</code>
        {change && (
          <span class="size">
            {change.status} by {change.agents.map((agent) => run.score.nameOf(agent)).join(", ")}{" "}
            <b class="added">+{change.added}</b> <b class="removed">−{change.removed}</b>
          </span>
        )}
      </button>
    );
  };
  return (
    <div class="sheet">
      <div class="sheet-head">
        <h2>
          {view
            ? `${plural(view.paths().length, "file")}, ${changes.size} changed`
            : "No workspace at this point"}
        </h2>
        {action("Open a folder", chooseFolder)}
        {action("Open a zip", async () =>
          openFiles(workbench, await pickFiles({ accept: ".zip", multiple: false })),
        )}
      </div>
      <VirtualList label="Workspace files" rows={paths} rowHeight={32} render={row} />
      {view && changes.size > 0 && (
        <div class="actions sheet-foot">
          {action("Download the diff", () => download("changes.patch", view.diff(), "text/x-diff"))}
          {action("Download a zip", async () =>
            download("workspace.zip", (await toZip(view)) as BlobPart, "application/zip"),
          )}
          {folder && action(`Save to ${folder.name}`, () => saveBack(view, folder))}
        </div>
      )}
    </div>
  );
}

interface FileViewProps {
  view: WorkspaceView;
  path: string;
  change: FileChange | undefined;
  onBack(): void;
}

function FileView({ view, path, change, onBack }: FileViewProps): JSX.Element {
  const [whole, setWhole] = useState(false);
  const head = useRef<HTMLDivElement>(null);
  useEffect(() => head.current?.querySelector("button")?.focus(), []);
  const asDiff = change !== undefined && !whole;
  const lines = useMemo(
    () => (asDiff ? view.diff(path) : (view.read(path) ?? "")).split("\n"),
    [view, path, asDiff],
  );
  const render = (line: string): JSX.Element => (
    <pre class={`line ${(asDiff && LINE_KINDS[line[0] ?? ""]) || ""}`}>{line || " "}</pre>
  );
  return (
    <div class="sheet lines">
      <div class="sheet-head" ref={head}>
        <IconButton icon="back" label="All files" onClick={onBack} />
        <h2>
          <code>{path}</code>
        </h2>
        {change && (
          <label class="check">
            <input type="checkbox" checked={!whole} onChange={() => setWhole(!whole)} /> Diff
          </label>
        )}
      </div>
      <VirtualList label={asDiff ? "Diff" : "File"} rows={lines} rowHeight={20} render={render} />
    </div>
  );
}
