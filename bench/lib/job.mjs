// What an adapter is given for one case, and the counters that check its work. Runs in every host.
import { scenarios } from "../cases.mjs";
import { filler, marker } from "../mock/text.mjs";
import { mockFetch, newStats } from "../mock/transport.mjs";

/** With `httpURL`, requests go there through the host's own fetch. `outputs` is for the bare adapter. */
export function createJob(spec, script, { httpURL, gate, outputs, onFirstRequest } = {}) {
  const scenario = scenarios[spec.scenario];
  const stats = newStats();
  const seen = { deltas: 0, chars: 0, toolCalls: 0, bytes: 0 };
  const messages = Array.from({ length: (spec.historyKB ?? 0) / 2 }, (_, i) => ({
    role: i % 2 ? "assistant" : "user",
    content: filler(2048, `Message ${i}`),
  }));
  messages.push({ role: "user", content: `Start ${marker("root.0")}` });
  const toolOutput = (key) => filler(scenario.outputBytes, marker(key));
  const inherit = Boolean(spec.historyKB);

  const baseURL = httpURL ?? "http://mock.invalid/v1";
  const send = httpURL ? globalThis.fetch : mockFetch(script, stats, { ...spec, gate });
  let requests = 0;
  function fetch(target, init) {
    if (target instanceof Request) {
      return fetch(target.url, {
        method: target.method,
        headers: target.headers,
        body: target.body,
        duplex: "half",
      });
    }
    if (String(target) !== `${baseURL}/responses`) throw new Error(`blocked fetch to ${target}`);
    if (requests++ === 0) onFirstRequest?.();
    return send(target, init);
  }

  const input = {
    baseURL,
    fetch,
    messages,
    inherit,
    plan: outputs && { ...barePlan(outputs, scenario, messages, toolOutput), inherit },
    async lookup(key) {
      seen.toolCalls++;
      return toolOutput(key);
    },
    onDelta(text) {
      seen.deltas++;
      seen.chars += text.length;
    },
    onBytes(count) {
      seen.bytes += count;
    },
  };
  return { input, stats, seen };
}

/** The bare adapter parses nothing, so it is given the input items that each turn adds. */
function barePlan(outputs, scenario, messages, toolOutput) {
  const subs = [];
  const agent = (id, first) => {
    const turns = [first];
    for (let turn = 0; outputs[`${id}.${turn + 1}`]; turn++) {
      const calls = outputs[`${id}.${turn}`];
      const results = calls.map(({ name, call_id, arguments: json }, i) => {
        const { key, description } = JSON.parse(json);
        if (name === "task") subs.push(agent(`s${i}`, [{ role: "user", content: description }]));
        const output = key ? toolOutput(key) : outputs[`s${i}.${scenario.turns}`][0].content[0].text;
        return { type: "function_call_output", call_id, output };
      });
      turns.push([...calls, ...results]);
    }
    return { sub: id !== "root", turns: turns.map((items) => JSON.stringify(items).slice(1, -1)) };
  };
  return { root: agent("root", messages), subs };
}

/** Returns the run, or an error that names the checks it failed. */
export function verified(adapter, spec, { expect, bytes }, run) {
  const { seen, stats, answerOk } = run;
  const { subs, turns, outputBytes = 0 } = scenarios[spec.scenario];
  const parsed = {
    deltas: seen.deltas === expect.deltas && seen.chars === expect.chars,
    "tool calls": seen.toolCalls === expect.toolCalls,
    answer: answerOk,
  };
  const checks = {
    requests: stats.requests === expect.requests,
    "history resent": stats.maxRequest >= turns * outputBytes,
    "history inherited": !spec.historyKB || stats.minSubRequest >= spec.historyKB * 1024,
    "sub-agent answers": !subs || stats.subAnswers === subs,
    ...(adapter === "bare" ? { bytes: seen.bytes === bytes.length } : parsed),
  };
  const failed = Object.keys(checks).filter((check) => !checks[check]);
  if (failed.length === 0) return { ...run, deltas: expect.deltas };
  return { error: "wrong", detail: `${failed.join(", ")}: ${JSON.stringify({ seen, stats })}` };
}
