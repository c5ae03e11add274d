import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import { type Controls, sendPrompt } from "../run/controls.ts";
import type { Run } from "../run/run.ts";
import type { Selection } from "../run/selection.ts";
import { ROOT } from "../run/words.ts";
import { Icon } from "./icon.tsx";

interface Props {
  run: Run;
  selection: Selection;
  controls: Controls;
  prompt: Signal<string>;
}

export function Composer({ run, selection, controls, prompt }: Props): JSX.Element {
  const busy = run.working.value;
  const send = (event: Event): void => {
    event.preventDefault();
    if (!prompt.value.trim()) return;
    selection.select(ROOT, run.state.value.agents);
    void sendPrompt(run, controls, prompt);
  };
  return (
    <form class="composer" onSubmit={send}>
      <textarea
        aria-label="Prompt"
        placeholder={busy ? "Add to the running task…" : "Give the root agent a task…"}
        rows={1}
        value={prompt.value}
        onInput={(event) => {
          prompt.value = event.currentTarget.value;
        }}
        onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
      />
      {busy && (
        <button type="button" onClick={() => controls.stop().catch(run.report)}>
          <Icon name="stop" /> Stop
        </button>
      )}
      <button type="submit" class={prompt.value ? "primary" : ""}>
        <Icon name="send" /> Send
      </button>
    </form>
  );
}
