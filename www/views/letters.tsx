import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { notableAt } from "../run/narrate.ts";
import type { Run } from "../run/run.ts";
import type { Letter } from "../run/score.ts";
import { lastIndexUpTo, latest } from "../run/sorted.ts";
import { route, type TreeLayout } from "./tree-layout.ts";

const MOST_IN_FLIGHT = 16;
const FLIGHT_MS = 1400;

/** Tasks, messages and summaries on their way. Paused on one, it stands in the middle of its edge. */
export function Letters({ run, layout }: { run: Run; layout: TreeLayout }): JSX.Element {
  const { score, player } = run;
  const cursor = player.cursor.value;
  const paused = player.mode.value === "paused";
  const seen = useRef({ cursor, flights: [] as { letter: Letter; left: number }[] });

  const now = performance.now();
  const after = (seq: number): number => lastIndexUpTo(score.letters, seq, (letter) => letter.seq) + 1;
  const moving = !paused && cursor >= seen.current.cursor;
  const flights = moving ? seen.current.flights.filter(({ left }) => now - left < FLIGHT_MS) : [];
  // A jump to the end is not a moment at which everything is sent at once.
  if (moving && (run.live.peek() || player.mode.value === "playing")) {
    const sent = score.letters.slice(after(seen.current.cursor), after(cursor));
    for (const letter of sent.slice(0, MOST_IN_FLIGHT - flights.length)) flights.push({ letter, left: now });
  }
  seen.current = { cursor, flights };

  const last = paused ? latest(score.letters, cursor) : undefined;
  const held = last && last.seq === notableAt(score, cursor) ? [last] : [];

  return (
    <div aria-hidden="true">
      {(paused ? held : flights.map(({ letter }) => letter)).map(({ seq, kind, from, to }) => {
        const [start, end] = [layout.places.get(from), layout.places.get(to)];
        if (!start || !end) return null;
        const isParent = (parent: string, child: string): boolean =>
          score.lane(child).spawn?.parent === parent;
        const { path, backwards } = route(
          start,
          end,
          isParent(from, to) ? "down" : isParent(to, from) ? "up" : "across",
        );
        const small = start.density === "dot" || end.density === "dot";
        return (
          <span
            key={seq}
            class={`letter letter-${kind} ${paused ? "held" : "flying"}`}
            style={{
              offsetPath: `path("${path}")`,
              animationDirection: backwards ? "reverse" : "normal",
              animationDuration: `${FLIGHT_MS}ms`,
            }}
          >
            {small && !paused ? "" : kind}
          </span>
        );
      })}
    </div>
  );
}
