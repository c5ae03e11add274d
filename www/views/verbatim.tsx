import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../run/words.ts";

const FIRST_CHARS = 20_000;

/** Text as it is. A very long one is laid out in full only on request. */
export function Verbatim({ text }: { text: string }): JSX.Element {
  const [whole, setWhole] = useState(false);
  const cut = !whole && text.length > FIRST_CHARS;
  return (
    <>
      <pre>{cut ? text.slice(0, FIRST_CHARS) : text}</pre>
      {cut && (
        <button type="button" onClick={() => setWhole(true)}>
          Show all {plural(text.length, "character")}
        </button>
      )}
    </>
  );
}
