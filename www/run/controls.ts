import type { Signal } from "@preact/signals";
import type { Op } from "ripieno";
import type { Run } from "./run.ts";
import { isInterruption } from "./words.ts";

/** How the views act on a run. Each rejects with a message that can be shown. */
export interface Controls {
  /** Gives the root input, and settles when the run ends. */
  send(text: string): Promise<unknown>;
  submit(op: Op, agent: string): Promise<unknown>;
  stop(): Promise<unknown>;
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
