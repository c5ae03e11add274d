import type { Caption } from "../run/run.ts";
import type { Conductor } from "./conductor.ts";

/** What an exported page holds, for standalone.tsx to show. */
export interface Exported {
  title: string;
  journal: string;
  captions: Caption[];
}

const URL_LIFETIME_MS = 60_000;

export function download(name: string, content: BlobPart, type: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), URL_LIFETIME_MS);
}

function fileName({ record }: Conductor): string {
  const { title, branch } = record.value;
  const words = `${title} ${branch ? `branch ${branch}` : ""}`.toLowerCase().match(/[\p{L}\p{N}]+/gu);
  return words?.join("-") ?? "run";
}

export function saveRun(conductor: Conductor): void {
  download(`${fileName(conductor)}.jsonl`, conductor.run.text(), "application/jsonl");
}

/** One file with the run, the viewer and the core, which needs no server. */
export async function exportHtml(conductor: Conductor): Promise<void> {
  const { run, record, captioner } = conductor;
  const response = await fetch(new URL("./standalone.txt", import.meta.url));
  if (!response.ok)
    throw new Error(`The viewer’s code could not be loaded for the export: HTTP ${response.status}.`);
  const exported: Exported = {
    journal: run.text(),
    title: record.value.title,
    captions: captioner?.(run) ?? [],
  };
  // With no "<" left in it, nothing in the run can end its element.
  const data = JSON.stringify(exported).replaceAll("<", "\\u003c");
  const page = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src data: 'wasm-unsafe-eval'; img-src data:">
<title>Ripieno</title>
<script type="application/json" id="run">${data}</script>
<script defer src="data:text/javascript;base64,${await response.text()}"></script>
</html>
`;
  download(`${fileName(conductor)}.html`, page, "text/html");
}
