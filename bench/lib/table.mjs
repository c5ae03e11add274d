// Formats results as a Markdown table of medians.
import { cases, scenarios } from "../cases.mjs";

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const round = (value) =>
  value >= 100 ? Math.round(value).toLocaleString("en-US") : value.toFixed(value >= 10 ? 1 : 2);

/** Each row of a case: its unit, and how to get the figure from a run. */
function rowsOf(name) {
  const { turns } = scenarios[cases[name].scenario];
  const kinds = {
    size: { "KiB gzipped": (run) => run.gzip / 1024 },
    cold: { "CPU ms": (run) => run.cold.cpu },
    stream: { "CPU µs per delta": (run) => (run.cpu * 1000) / run.deltas },
    fanout: { "CPU ms": (run) => run.cpu, "peak RSS MiB": (run) => run.rss / 2 ** 20 },
    long: { "CPU ms per turn": (run) => run.cpu / turns },
    parked: { "KiB per sub-agent": (run) => run.parkedBytes / 1024 },
  };
  return Object.entries(kinds[name.split("-")[0]]);
}

export function table(adapters, results) {
  const ratio = adapters.includes("ripieno") && adapters.includes("pi");
  const header = ["", ...adapters, ...(ratio ? ["pi ÷ ripieno"] : [])];
  const rows = Object.entries(results).flatMap(([name, runs]) =>
    rowsOf(name).flatMap(([unit, figure]) => {
      const value = (adapter) => runs[adapter].at(-1).error ?? median(runs[adapter].map(figure));
      const values = adapters.map(value);
      // Not every host reports memory.
      if (values.some(Number.isNaN)) return [];
      const cells = values.map((cell) => (typeof cell === "string" ? cell : round(cell)));
      if (ratio) {
        const times = value("pi") / value("ripieno");
        cells.push(Number.isFinite(times) ? `${times.toFixed(2)}×` : "–");
      }
      return [[`${name}: ${unit}`, ...cells]];
    }),
  );
  const rule = header.map((_, column) => (column === 0 ? "---" : "--:"));
  return [header, rule, ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n");
}
