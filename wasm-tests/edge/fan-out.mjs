// The scripted work that the workerd tests and benchmarks run. Every message carries its session's tag.
import { startWorker } from "../support/workerd.mjs";

export const CHILDREN = 6;
const parts = Array.from({ length: CHILDREN }, (_, index) => index);

export const answerFor = (tag) => parts.map((part) => `found ${tag}/${part}`).join(", ");

/** For `startModelServer`. The input is `job <tag>`. `hold` may give a promise that delays a response's end. */
export function fanOut(hold = () => undefined) {
  return (request) => {
    const { userText, turn, last } = request;
    const [, kind, key] = [...userText.matchAll(/(job|part) (\S+)/g)].at(-1);
    Object.assign(request, { key, kind });
    const gate = hold(request);
    if (kind === "part") {
      if (turn === 0) return { calls: [{ name: "lookup", arguments: { key } }], gate };
      return { reasoning: "Let me think. ".repeat(20), text: `found ${key} ${last.text.slice(0, 20)}`, gate };
    }
    if (last.type === "output")
      return {
        text: last.text
          .match(/found \S+/g)
          .sort()
          .join(", "),
        gate,
      };
    const spawns = parts.map((part) => ({
      name: "spawn_agent",
      arguments: { message: `part ${key}/${part}` },
    }));
    return { calls: [...spawns, { name: "wait_agent", arguments: {} }], gate };
  };
}

export function startEdge(model, { vars, ...options } = {}) {
  return startWorker(new URL("./edge.worker.mjs", import.meta.url), {
    objects: { SESSIONS: "Probed" },
    vars: { MODEL_URL: model.baseUrl, ...vars },
    v8Flags: ["--expose-gc"],
    ...options,
  });
}

/** What the Worker or the server has logged as an error. workerd also warns of its flags, and of clients that leave. */
export const faults = (worker) => worker.log.filter((line) => /Ripieno|uncaught/i.test(line));
