import { type OpenedFolder, readFolder, readZip } from "ripieno/workspace";
import { plural } from "../run/words.ts";
import type { Workbench } from "./workbench.ts";

const MAX_RUN_BYTES = 256_000_000;
const WARNINGS_SHOWN = 6;

/** Asks the user for files. */
export function pickFiles(options: {
  accept?: string;
  multiple?: boolean;
  webkitdirectory?: boolean;
}): Promise<File[]> {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true }, options);
  return new Promise((resolve) => {
    input.onchange = input.oncancel = () => resolve([...(input.files ?? [])]);
    input.click();
  });
}

/** Opens a saved run, the files of a Codex session, or a zip of a project. */
export async function openFiles(workbench: Workbench, files: File[]): Promise<void> {
  const [first] = files;
  if (!first) return;
  if (files.length === 1 && /\.zip$/i.test(first.name)) return openProject(workbench, await readZip(first));
  if (files.reduce((sum, file) => sum + file.size, 0) > MAX_RUN_BYTES) {
    throw new Error(
      `These files hold more than ${MAX_RUN_BYTES / 1e6} MB, which is the most that the viewer opens.`,
    );
  }
  const texts = await Promise.all(files.map((file) => file.text()));
  const { importRollouts, isRollout } = await import("ripieno/codex");
  if (texts.some(isRollout)) {
    const { journal, warnings } = await importRollouts(texts);
    const conductor = await workbench.adopt(journal, "Codex session");
    const more =
      warnings.length > WARNINGS_SHOWN
        ? [`And ${plural(warnings.length - WARNINGS_SHOWN, "more warning")}.`]
        : [];
    conductor.notice.value = [...warnings.slice(0, WARNINGS_SHOWN), ...more].join("\n");
    return;
  }
  for (const [index, { name }] of files.entries()) {
    const text = texts[index] as string;
    const conductor = await workbench.adopt(text, name.replace(/\.jsonl?$/i, "")).catch((error: Error) => {
      throw new Error(`${name} is not a saved run or a Codex session. ${error.message}`);
    });
    const written = text.split("\n").filter((line) => line.trim()).length;
    if (written > (conductor.run.score.events.at(-1)?.line ?? 0)) {
      conductor.notice.value = `The last line of ${name} was cut off, and is left out.`;
    }
  }
}

export async function openFolder(
  workbench: Workbench,
  source: FileSystemDirectoryHandle | File[],
): Promise<void> {
  const { notice } = workbench.current.value ?? {};
  const say = (text: string): void => {
    if (notice) notice.value = text;
  };
  // Listing a large folder takes seconds, and comes before the first progress.
  say("Reading the folder…");
  try {
    const project = await readFolder(source, {
      onProgress: (count) => say(`Reading ${plural(count, "file")}…`),
    });
    await openProject(workbench, project, Array.isArray(source) ? undefined : source);
  } finally {
    say("");
  }
}

async function openProject(
  workbench: Workbench,
  project: OpenedFolder,
  folder?: FileSystemDirectoryHandle,
): Promise<void> {
  const conductor = await workbench.create(project.files);
  conductor.folder = folder;
  conductor.selection.tab.value = "files";
  const skipped =
    project.skipped.length > 0 ? ` ${project.skipped.length} ignored, binary or too large are left out.` : "";
  const count = plural(Object.keys(project.files).length, "file");
  conductor.notice.value = `Agents work on a copy of ${count} from ${project.name || "your project"}.${skipped}`;
}

/** Opens whatever was dropped on the page. */
export async function openDrop(workbench: Workbench, dropped: DataTransfer): Promise<void> {
  const [item] = dropped.items;
  if (!item?.webkitGetAsEntry()?.isDirectory) return openFiles(workbench, [...dropped.files]);
  const handle = (
    item as { getAsFileSystemHandle?(): Promise<FileSystemDirectoryHandle> }
  ).getAsFileSystemHandle?.();
  if (!handle) throw new Error("This browser cannot read a dropped folder. Use “Open a folder” under Files.");
  return openFolder(workbench, await handle);
}
