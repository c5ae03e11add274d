import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Item, ItemKind } from "ripieno";
import { amount, estimateTokens, gist, indented } from "../run/words.ts";
import { Markdown } from "./markdown.tsx";
import { Verbatim } from "./verbatim.tsx";

const IMAGE_TYPE = /^image\/(png|jpeg|gif|webp)$/;

/** Where a piece of an agent's context came from. Each has one colour in every view. */
export type Origin = "instructions" | "inherited" | "task" | "own" | "reports";

const REPORTING_TOOLS = new Set(["wait_agent", "read_result"]);

export function originOf(item: Item, tool: string | undefined): Origin {
  if (item.type === "user" || item.type === "task") return "task";
  if (item.type === "result" || item.type === "message") return "reports";
  if (item.type === "note") return "instructions";
  return item.type === "tool_output" && REPORTING_TOOLS.has(tool ?? "") ? "reports" : "own";
}

export const KIND_NAMES: Record<ItemKind, string> = {
  user: "You",
  task: "Task",
  message: "Message",
  result: "Summary from a sub-agent",
  note: "Note from the runtime",
  summary: "What compaction kept",
  answer: "Answer",
  commentary: "Commentary",
  reasoning: "Reasoning",
  tool_call: "Call",
  tool_output: "Output",
};

interface FoldProps {
  class?: string;
  summary: ComponentChildren;
  /** Called only once it is open. */
  children(): ComponentChildren;
}

export function Fold({ class: kind = "", summary, children }: FoldProps): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <details class={`fold ${kind}`} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && <div class="fold-body">{children()}</div>}
    </details>
  );
}

export function Images({ item }: { item: Item }): JSX.Element {
  return (
    <>
      {item.parts?.map(
        (part, index) =>
          part.type === "image" &&
          IMAGE_TYPE.test(part.mediaType) && (
            <img
              key={index}
              class="attached"
              alt="Attachment"
              src={`data:${part.mediaType};base64,${part.data}`}
            />
          ),
      )}
    </>
  );
}

export function Call({ call, output }: { call: Item; output: Item | undefined }): JSX.Element {
  const size = output ? (output.failed ? "failed" : amount(estimateTokens(output.text), true)) : "…";
  const summary = (
    <>
      <code>{call.name}</code>
      <span class="gist">{gist(call.text)}</span>
      <span class={output?.failed ? "size failed-text" : "size"} title="Tokens in its output, estimated">
        {size}
      </span>
    </>
  );
  return (
    <Fold class={output ? `from-${originOf(output, call.name)}` : ""} summary={summary}>
      {() => (
        <>
          <span class="label">Arguments</span>
          <Verbatim text={indented(call.text)} />
          {output && (
            <>
              <span class="label">Output</span>
              <Verbatim text={indented(output.text)} />
              <Images item={output} />
            </>
          )}
        </>
      )}
    </Fold>
  );
}

/** Anything in a transcript but a tool call. */
export function Entry({ item }: { item: Item }): JSX.Element {
  if (item.type === "answer" || item.type === "commentary") return <Markdown text={item.text} />;
  const origin = `from-${originOf(item, undefined)}`;
  if (item.type === "user" || item.type === "task" || item.type === "message") {
    return (
      <div class={`note ${origin}`}>
        <span class="label">{KIND_NAMES[item.type]}</span>
        <p class="plain">{item.text}</p>
        <Images item={item} />
      </div>
    );
  }
  return (
    <Fold class={origin} summary={<span class="gist">{KIND_NAMES[item.type]}</span>}>
      {() => <Verbatim text={item.text} />}
    </Fold>
  );
}
