/** The index of the last entry whose key is at most `limit`, or -1. The keys must be in order. */
export function lastIndexUpTo<T>(sorted: readonly T[], limit: number, key: (entry: T) => number): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (key(sorted[middle] as T) <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** The last entry at or before event `seq`. */
export function latest<T extends { seq: number }>(sorted: readonly T[], seq: number): T | undefined {
  return sorted[lastIndexUpTo(sorted, seq, (entry) => entry.seq)];
}
