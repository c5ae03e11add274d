import { createSession, tool } from "ripieno";
import { startModelServer } from "../support/model-server.mjs";

/** A scripted model server that lasts as long as the test. */
export async function serve(t, script) {
  const server = await startModelServer(script);
  t.after(() => server.close());
  return server;
}

/** A session that lasts as long as the test, with short waits between attempts. */
export async function open(t, options) {
  const session = await createSession({ retry: { baseDelayMs: 1 }, ...options });
  t.after(() => session.close());
  return session;
}

/** A tool that answers `value of <key>`, and notes each key in `keys`. */
export const lookup = (keys = []) =>
  tool({
    description: "Looks up a key.",
    parameters: { type: "object", properties: { key: { type: "string" } }, required: ["key"] },
    execute: ({ key }) => {
      keys.push(key);
      return `value of ${key}`;
    },
  });
