// The global that the module imports from. It notes each call as it arrives on the JavaScript side.
(() => {
  const heard = [];
  let timer;
  globalThis.host = {
    now: () => 1234,
    matches: (pattern, text) => new RegExp(pattern, "u").test(text),
    batch: (json) => {
      heard.push(...JSON.parse(json));
      timer = heard.findLast((output) => output.order === "timer") ?? timer;
    },
    timerMs: () => timer.ms,
    append: (id, stored, lines) => heard.push({ order: "append", id, stored, lines: lines.split("\n") }),
    delta: (reasoning, text) => heard.push({ reasoning, deltas: [text] }),
    deltas: (reasoning, text, ends) =>
      heard.push({ reasoning, deltas: Array.from(ends, (end, at) => text.slice(ends[at - 1], end)) }),
    take: () => JSON.stringify(heard.splice(0)),
  };
})();
