import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import { IconButton } from "./icon.tsx";

/** Shows `text` until the reader dismisses it, which empties it. */
export function Banner({
  text,
  isProblem,
}: {
  text: Signal<string>;
  isProblem?: boolean;
}): JSX.Element | null {
  if (!text.value) return null;
  const dismiss = (): void => {
    text.value = "";
  };
  return (
    <div class={isProblem ? "banner problem" : "banner"}>
      <p role={isProblem ? "alert" : "status"} class="plain">
        {text.value}
      </p>
      <IconButton icon="close" label={isProblem ? "Dismiss" : "Dismiss the notice"} onClick={dismiss} />
    </div>
  );
}
