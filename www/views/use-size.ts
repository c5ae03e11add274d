import { useLayoutEffect, useState } from "preact/hooks";

interface Size {
  width: number;
  height: number;
}

export type ElementRef = { current: HTMLElement | null };

export function useSize(ref: ElementRef): Size {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = (): void => setSize({ width: element.offsetWidth, height: element.offsetHeight });
    // Laying out anew inside the observer's callback would start it again in the same frame.
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, [ref]);
  return size;
}
