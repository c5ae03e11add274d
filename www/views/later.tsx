import { signal } from "@preact/signals";
import type { FunctionComponent, JSX } from "preact";

/** A view whose code is fetched when it is first shown, which keeps the first screen small. `lazy` would need preact/compat. */
export function later<Props extends object>(
  load: () => Promise<FunctionComponent<Props>>,
): FunctionComponent<Props> {
  const loaded = signal<FunctionComponent<Props> | "failed" | undefined>(undefined);
  let asked = false;
  const fetchView = async (): Promise<void> => {
    asked = true;
    loaded.value = await load().catch(() => "failed" as const);
  };
  return (props): JSX.Element | null => {
    if (!asked) void fetchView();
    const View = loaded.value;
    if (View !== "failed") return View ? <View {...props} /> : null;
    return (
      <p role="alert" class="banner problem">
        This view’s code could not be fetched. Check the connection, and reload the page.
      </p>
    );
  };
}
