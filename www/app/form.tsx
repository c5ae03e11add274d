import type { ComponentChildren, JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { messageOf } from "../run/words.ts";

interface FormProps {
  /** The submit button's words. */
  action: string;
  /** What it throws is shown in the form, which keeps what was typed. What it returns is shown as a status. */
  onSubmit(fields: FormData): Promise<unknown>;
  class?: string;
  children: ComponentChildren;
}

export function Form({ action, onSubmit, class: kind = "", children }: FormProps): JSX.Element {
  const [state, setState] = useState<{ busy?: boolean; error?: string; done?: string }>({});
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (state.busy) return;
    setState({ busy: true });
    try {
      const done = await onSubmit(new FormData(event.currentTarget as HTMLFormElement));
      setState(typeof done === "string" ? { done } : {});
    } catch (error) {
      setState({ error: messageOf(error) });
    }
  };
  return (
    <form class={`form ${kind}`} onSubmit={submit}>
      {children}
      {state.error && (
        <p role="alert" class="note failure plain">
          {state.error}
        </p>
      )}
      <div class="actions">
        <p role="status" class="hint">
          {state.done}
        </p>
        <button type="submit" class="primary" aria-disabled={state.busy}>
          {action}
        </button>
      </div>
    </form>
  );
}

/** A label over a control. The control takes the id. */
export function Field({
  label,
  children,
}: {
  label: string;
  children(id: string): ComponentChildren;
}): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children(id)}
    </div>
  );
}
