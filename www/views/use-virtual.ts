import {
  elementScroll,
  observeElementOffset,
  observeElementRect,
  Virtualizer,
  type VirtualizerOptions,
} from "@tanstack/virtual-core";
import { useLayoutEffect, useReducer, useState } from "preact/hooks";
import type { ElementRef } from "./use-size.ts";

type ListOptions = VirtualizerOptions<HTMLElement, HTMLElement>;

/** Renders only the rows of a long list that are in sight. TanStack's own hook would need preact/compat. */
export function useVirtual(
  scroller: ElementRef,
  options: Pick<ListOptions, "count" | "estimateSize"> & Partial<ListOptions>,
): Virtualizer<HTMLElement, HTMLElement> {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const resolved: ListOptions = {
    getScrollElement: () => scroller.current,
    observeElementRect,
    observeElementOffset,
    scrollToFn: elementScroll,
    useAnimationFrameWithResizeObserver: true,
    onChange: () => redraw(),
    ...options,
  };
  const [virtualizer] = useState(() => new Virtualizer(resolved));
  virtualizer.setOptions(resolved);
  useLayoutEffect(() => virtualizer._didMount(), [virtualizer]);
  useLayoutEffect(() => virtualizer._willUpdate());
  return virtualizer;
}
