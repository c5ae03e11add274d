import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Banner } from "../views/banner.tsx";
import { Captions } from "../views/captions.tsx";
import { Icon } from "../views/icon.tsx";
import { later } from "../views/later.tsx";
import { onTransportKey } from "../views/transport.tsx";
import { type Tab, Viewer } from "../views/viewer.tsx";
import { Branch } from "./branch.tsx";
import type { Conductor } from "./conductor.ts";
import { Header } from "./header.tsx";
import { openDrop } from "./import.ts";
import { Lessons } from "./lesson-list.tsx";
import { Runs } from "./run-list.tsx";
import { ScriptEditor } from "./script-editor.tsx";
import { Settings } from "./settings.tsx";
import { Setup } from "./setup.tsx";
import type { Workbench } from "./workbench.ts";

const Files = later(async () => (await import("./files.tsx")).Files);

const FREE_PLAY =
  "Ask for sub-agents in your prompt, and watch the tree grow. They work on the files under Files.";

/** Listens for the page's keys and for dropped files. Returns whether files are being dragged over it. */
function usePageEvents(workbench: Workbench, { run }: Conductor): boolean {
  const [dragging, setDragging] = useState(false);
  useEffect(() => {
    const mounted = new AbortController();
    const options = { signal: mounted.signal };
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files") || document.querySelector("dialog")) return;
      event.preventDefault();
      setDragging(event.type === "dragover" || (event.type === "dragleave" && event.relatedTarget !== null));
      if (event.type === "drop") openDrop(workbench, event.dataTransfer).catch(run.report);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, onDrag, options);
    addEventListener("keydown", (event) => onTransportKey(run, event), options);
    return () => mounted.abort();
  }, [workbench, run]);
  return dragging;
}

export function App({ workbench }: { workbench: Workbench }): JSX.Element {
  const conductor = workbench.current.value as Conductor;
  const [dialog, setDialog] = useState<"settings" | "runs" | "branch">();
  const dragging = usePageEvents(workbench, conductor);
  const { run, selection, prompt, captioner } = conductor;
  const { id, title, lesson, imported, remote } = conductor.record.value;
  const both = { workbench, conductor };
  const onClose = (): void => setDialog(undefined);

  const tabs: (Tab | false | undefined)[] = [
    { id: "files", label: "Files", content: <Files {...both} /> },
    !imported && !remote && { id: "setup", label: "Setup", content: <Setup conductor={conductor} /> },
    lesson && { id: "script", label: "Script", content: <ScriptEditor {...both} /> },
    { id: "lessons", label: "Lessons", content: <Lessons {...both} /> },
  ];
  const intro = lesson?.summary ?? (run.begun.value || remote || imported ? "" : FREE_PLAY);
  const branch = (): void => {
    run.player.pause();
    setDialog("branch");
  };

  return (
    <>
      <Header {...both} show={setDialog} />
      <main>
        <Viewer
          key={id}
          run={run}
          selection={selection}
          prompt={prompt}
          controls={imported ? undefined : conductor}
          options={{ ...lesson?.options, ...conductor.rules.value }}
          heading={<Captions run={run} title={title || "A new run"} intro={intro} captioner={captioner} />}
          notices={<Notices conductor={conductor} />}
          moreTabs={tabs.filter((tab) => !!tab)}
          actions={
            <button type="button" onClick={branch}>
              <Icon name="branch" /> Branch
            </button>
          }
        />
      </main>
      {dialog === "settings" && <Settings workbench={workbench} onClose={onClose} />}
      {dialog === "runs" && <Runs {...both} onClose={onClose} />}
      {dialog === "branch" && <Branch {...both} onClose={onClose} />}
      {dragging && <p class="drop">Drop a saved run, a Codex session’s files, a zip or a folder</p>}
    </>
  );
}

function Notices({ conductor }: { conductor: Conductor }): JSX.Element {
  const { run, notice, record } = conductor;
  const { imported, remote } = record.value;
  return (
    <>
      <Banner text={notice} />
      {run.unfinished.value && !conductor.isRunning && !imported && !remote && (
        <div class="banner">
          <p role="status">This run was cut off. Its journal is safe.</p>
          <button type="button" onClick={() => conductor.resume().catch(run.report)}>
            Resume
          </button>
        </div>
      )}
    </>
  );
}
