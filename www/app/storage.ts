// Small things that the page remembers. A browser may refuse storage, and then the page only forgets them.

const PREFIX = "ripieno.";

type Area = "localStorage" | "sessionStorage";

export function recall<T>(key: string, area: Area = "localStorage"): T | undefined {
  try {
    return JSON.parse(window[area].getItem(PREFIX + key) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** `undefined` forgets. Returns whether the browser allowed it. */
export function remember(key: string, value: unknown, area: Area = "localStorage"): boolean {
  try {
    if (value === undefined) window[area].removeItem(PREFIX + key);
    else window[area].setItem(PREFIX + key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

export function recallAll<T>(start: string): T[] {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX + start));
    return keys.flatMap((key) => recall<T>(key.slice(PREFIX.length)) ?? []);
  } catch {
    return [];
  }
}
