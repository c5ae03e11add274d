import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import type { Controls, Run } from "../run/run.ts";
import { isInterruption, ROOT } from "../run/words.ts";
import { Icon, IconButton } from "./icon.tsx";
import type { Selection } from "./selection.ts";

interface Props {
  run: Run;
  selection: Selection;
  controls: Controls;
  prompt: Signal<string>;
}

/** Sends what is in the prompt box. If the run fails, the text goes back there. */
export async function sendPrompt(run: Run, controls: Controls, prompt: Signal<string>): Promise<void> {
  const text = prompt.value;
  prompt.value = "";
  run.problem.value = "";
  run.player.follow();
  try {
    await controls.send(text);
  } catch (error) {
    if (isInterruption(error)) return;
    run.report(error);
    // Whatever was typed in the meantime stays too.
    prompt.value = prompt.value ? `${text}\n${prompt.value}` : text;
  }
}

export function Composer({ run, selection, controls, prompt }: Props): JSX.Element {
  const busy = run.live.value && run.unfinished.value;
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

export function Problem({ text }: { text: Signal<string> }): JSX.Element | null {
  if (!text.value) return null;
  const dismiss = (): void => {
    text.value = "";
  };
  return (
    <div class="banner problem">
      <p role="alert" class="plain">
        {text.value}
      </p>
      <IconButton icon="close" label="Dismiss" onClick={dismiss} />
    </div>
  );
}
