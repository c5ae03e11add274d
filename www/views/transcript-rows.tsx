import type { JSX } from "preact";
import type { Item } from "ripieno";
import type { Run } from "../run/run.ts";
import type { Lane } from "../run/score.ts";
import { lastIndexUpTo, latest } from "../run/sorted.ts";
import { plural, preview } from "../run/words.ts";
import { Call, Entry, Fold } from "./entries.tsx";
import { Markdown } from "./markdown.tsx";
import { type Report, reportsIn } from "./reports.ts";

export type Row =
  | { kind: "item"; item: Item; output?: Item }
  | { kind: "inherited"; items: Item[] }
  | { kind: "report"; report: Report }
  | { kind: "final"; text: string }
  | { kind: "failure"; text: string }
  | { kind: "draft" };

/** Outputs join the transcript when the last call of a response ends. These calls have ended before it. */
export function earlyOutputs({ events, requests }: Lane, items: Item[], seq: number): Item[] {
  if (items.at(-1)?.type !== "tool_call") return [];
  const upTo = (limit: number): number => lastIndexUpTo(events, limit, (event) => event.seq) + 1;
  const sinceRequest = events.slice(upTo(latest(requests, seq)?.seq ?? 0), upTo(seq));
  return sinceRequest.flatMap((event) => (event.type === "tool_finished" ? event.item : []));
}

/** Puts each output with its call and what was inherited into one row, and gives each summary its own. */
export function rowsOf(items: Item[], inherited: number): Row[] {
  const rows: Row[] = inherited > 0 ? [{ kind: "inherited", items: items.slice(0, inherited) }] : [];
  const calls = new Map<string | undefined, Row & { kind: "item" }>();
  for (const item of items.slice(inherited)) {
    const call = item.type === "tool_output" ? calls.get(item.callId) : undefined;
    const reports = item.type === "result" || call?.item.name === "wait_agent" ? reportsIn(item) : [];
    for (const report of reports) rows.push({ kind: "report", report });
    if (call) call.output = item;
    else if (reports.length === 0 && (item.text || item.parts || item.type === "tool_call")) {
      const row = { kind: "item" as const, item };
      if (item.type === "tool_call") calls.set(item.callId, row);
      rows.push(row);
    }
  }
  return rows;
}

export function RowView({ row, run, path }: { row: Row; run: Run; path: string }): JSX.Element {
  switch (row.kind) {
    case "item":
      return row.item.type === "tool_call" ? (
        <Call call={row.item} output={row.output} />
      ) : (
        <Entry item={row.item} />
      );
    case "inherited":
      return (
        <Fold
          class="from-inherited"
          summary={<span class="gist">{plural(row.items.length, "item")} inherited</span>}
        >
          {() => row.items.map((item, index) => <Entry key={index} item={item} />)}
        </Fold>
      );
    case "report": {
      const { from, outcome, text } = row.report;
      const summary = (
        <>
          <b>{`${run.score.nameOf(from)} ${outcome === "errored" ? "failed" : "reports"}`}</b>
          <span class="gist">{preview(text)}</span>
        </>
      );
      return (
        <Fold class="block from-reports" summary={summary}>
          {() => <Markdown text={text} />}
        </Fold>
      );
    }
    case "final":
      return (
        <section class="final" aria-label="Final answer">
          <span class="label">Final answer</span>
          <Markdown text={row.text} />
        </section>
      );
    case "failure":
      return <p class="note failure plain">{row.text}</p>;
    case "draft":
      return <Streaming run={run} path={path} />;
  }
}

function Streaming({ run, path }: { run: Run; path: string }): JSX.Element {
  // Deltas are not stored, so the past has only whole responses.
  const draft = run.atEnd.value ? run.draft(path).value : undefined;
  if (draft?.text) return <Markdown text={draft.text} streaming />;
  return <p class="pending plain">{draft?.reasoning.slice(-400) || "Waiting for the model…"}</p>;
}
