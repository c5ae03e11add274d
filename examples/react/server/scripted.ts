// A scripted stand-in for a provider, so that the example runs with no key. It reads no question.
import { type ScriptedRequest, type Step, scriptedModel } from "ripieno/testing";

const TOPICS = ["localStorage", "IndexedDB", "OPFS"];
const ADVICE = "Keep the notes in IndexedDB, and large attachments in OPFS.";

/** The tool outputs since the question or the task. */
function outputs({ messages }: ScriptedRequest): string[] {
  const asked = messages.findLastIndex(({ role }) => role === "user");
  return messages.slice(asked).flatMap(({ role, text }) => (role === "tool" ? [text] : []));
}

function researcher(request: ScriptedRequest): Step {
  const query = TOPICS.find((topic) => request.input.includes(topic));
  const [notes] = outputs(request);
  if (notes) return { text: notes };
  return { text: `I will look up ${query}.`, calls: [{ name: "search_notes", arguments: { query } }] };
}

function lead(request: ScriptedRequest): Step {
  const done = outputs(request).length;
  if (done === 0) {
    const hasResearchers = request.outputs.length > 0;
    const tasks = TOPICS.map((topic) => {
      const [name, message] = [topic.toLowerCase(), `Report on ${topic}.`];
      if (hasResearchers) return { name: "followup_task", arguments: { target: `/root/${name}`, message } };
      return { name: "spawn_agent", arguments: { task_name: name, message } };
    });
    return {
      text: "There are three candidates, so each gets a researcher.",
      calls: [...tasks, { name: "wait_agent" }],
    };
  }
  if (done === TOPICS.length + 1) {
    return { text: "The reports agree.", calls: [{ name: "pin_advice", arguments: { text: ADVICE } }] };
  }
  const findings = TOPICS.map((topic) => ({
    topic,
    finding: request.results[`/root/${topic.toLowerCase()}`] ?? "",
  }));
  return { text: JSON.stringify({ advice: ADVICE, findings }), deltaMs: 5 };
}

const { api, baseUrl, fetch } = scriptedModel(
  (request) => (request.tools.includes("spawn_agent") ? lead(request) : researcher(request)),
  { delayMs: 200, deltaMs: 40, record: false },
);

export const scriptedUpstream = {
  api,
  baseUrl,
  // A proxy is not told who asks. The script needs `step` only to keep the ids of its calls apart.
  fetch: (url: string, init: RequestInit) =>
    fetch(url, init, { agent: "/root", step: Date.now(), attempt: 1, compaction: false }),
};
