import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useVirtual } from "./use-virtual.ts";

interface Props<Row> {
  label: string;
  rows: readonly Row[];
  render(row: Row): ComponentChildren;
  rowHeight: number;
  /** Keeps the end in sight, until the reader scrolls away from it. */
  followEnd?: boolean;
}

const AT_END_PX = 40;

/** A scrolling list of rows of any height. */
export function VirtualList<Row>({ label, rows, render, rowHeight, followEnd }: Props<Row>): JSX.Element {
  const scroller = useRef<HTMLElement>(null);
  const reader = useRef({ follows: true, top: 0 });
  const list = useVirtual(scroller, { count: rows.length, estimateSize: () => rowHeight, overscan: 4 });
  const height = list.getTotalSize();
  const items = list.getVirtualItems();

  useLayoutEffect(() => {
    const element = scroller.current;
    if (followEnd && element && reader.current.follows) element.scrollTop = element.scrollHeight;
  }, [followEnd, height, list.scrollRect?.height]);

  const onScroll = ({ currentTarget }: { currentTarget: HTMLElement }): void => {
    const { scrollTop, scrollHeight, clientHeight } = currentTarget;
    const atEnd = scrollHeight - scrollTop - clientHeight < AT_END_PX;
    reader.current = {
      follows: atEnd || (reader.current.follows && scrollTop >= reader.current.top),
      top: scrollTop,
    };
  };
  // Opening a folded row must not scroll it out of sight.
  const onClick = ({ target }: Event): void => {
    if ((target as Element).closest("summary")) reader.current.follows = false;
  };

  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: a summary turns Enter and Space into clicks
    <section
      class="scroller"
      ref={scroller}
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      onScroll={onScroll}
      onClick={onClick}
    >
      <div style={{ height: `${height}px`, paddingTop: `${items[0]?.start ?? 0}px` }}>
        {items.map(({ index }) => (
          <div class="list-row" key={index} data-index={index} ref={list.measureElement}>
            {render(rows[index] as Row)}
          </div>
        ))}
      </div>
    </section>
  );
}
