// Ripieno through its public API, with default settings but for the limits.
import { createSession, tool } from "ripieno";
import { LOOKUP, MODEL, ROOT, WORKER } from "../lib/wire.mjs";

export async function run({ baseURL, fetch, messages, lookup, onDelta }) {
  const parameters = { type: "object", properties: { key: { type: "string" } }, required: ["key"] };
  const session = await createSession({
    model: {
      api: "responses",
      name: MODEL,
      baseUrl: baseURL,
      apiKey: "mock",
      dangerouslyAllowBrowser: true,
      fetch,
      contextWindow: 1_047_576,
    },
    instructions: ROOT,
    roles: { worker: { description: "Does one task.", instructions: WORKER } },
    tools: {
      lookup: tool({ description: LOOKUP, parameters, readOnly: true, execute: ({ key }) => lookup(key) }),
    },
    limits: { maxThreads: 10_000, maxSpawns: 10_000, maxRequests: 100_000, maxDeliveryChars: 10_000_000 },
    history: messages.slice(0, -1),
  });
  session.on((event) => {
    if (event.type === "text_delta") onDelta(event.text);
  });
  const { text } = await session.run(messages.at(-1).content);
  await session.close();
  return text;
}
