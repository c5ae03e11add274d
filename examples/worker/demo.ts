// Runs worker.ts with no account and no key: a made-up pull request stands in for GitHub, and a script for
// the model. The script only looks for three patterns. It is not a review.
import { connect } from "ripieno/client";
import { type ScriptedRequest, type Step, scriptedModel } from "ripieno/testing";
import worker, { type Env } from "./worker.ts";

export { SessionObject } from "./worker.ts";

const FILES = [
  {
    filename: "src/login.js",
    patch: `@@ -4,0 +5 @@\n+db.query("SELECT * FROM users WHERE name = '" + name + "'");`,
  },
  {
    filename: "src/cart.js",
    patch: "@@ -9 +9 @@\n-for (let i = 0; i < items.length; i++)\n+for (let i = 0; i <= items.length; i++)",
  },
  { filename: "README.md", patch: "@@ -1 +1 @@\n-# Shop\n+# The shop" },
];

const FAULTS: [RegExp, string][] = [
  [/^\+.*query\(.*" \+/m, "builds SQL from a string"],
  [/^\+.*<= \w+\.length/m, "reads past the end of a list"],
  [/^\+.*\beval\(/m, "evaluates a string"],
];

function script({ agent, input, messages, results }: ScriptedRequest): Step | string {
  const last = messages.at(-1);
  if (agent !== "/root") {
    const file = input.match(/Review (\S+) in/)?.[1];
    if (last?.tool !== "read_patch") return { calls: [{ name: "read_patch", arguments: { pull: 1, file } }] };
    return `${file} ${FAULTS.find(([pattern]) => pattern.test(last.text))?.[1] ?? "matches no pattern"}.`;
  }
  if (last?.tool === "wait_agent") return `Scripted review:\n${Object.values(results).join("\n")}`;
  if (last?.tool !== "changed_files") return { calls: [{ name: "changed_files", arguments: { pull: 1 } }] };
  const spawns = (JSON.parse(last.text) as string[]).map((file) => ({
    name: "spawn_agent",
    arguments: { agent_type: "reviewer", message: `Review ${file} in pull request 1.` },
  }));
  return { calls: [...spawns, { name: "wait_agent" }] };
}

const model = scriptedModel(script, { deltaMs: 20, record: false });
globalThis.fetch = (async (...request: Parameters<typeof model.fetch>) =>
  request[0].startsWith("https://api.github.com/")
    ? Response.json(FILES)
    : model.fetch(...request)) as typeof fetch;

/** The front page reviews the pull request through the same API that any client uses. */
async function frontPage(url: URL, env: Env): Promise<Response> {
  const session = await connect({
    url: new URL("/sessions", url),
    headers: { authorization: `Bearer ${env.CLIENT_TOKEN}` },
    fetch: (url, init) => worker.fetch(new Request(url, init), env),
  });
  try {
    const { text } = await session.run("Review pull request 1.");
    const agents = session
      .agents()
      .map(({ path, nickname, task }) => `${path} ${nickname ?? ""}: ${task ?? ""}`);
    return new Response(`${text}\n\nAgents of session ${session.id}:\n${agents.join("\n")}\n`);
  } finally {
    await session.suspend();
  }
}

export default {
  fetch(request: Request, env: Env): Promise<Response> {
    const url = new URL(request.url);
    return url.pathname === "/" ? frontPage(url, env) : worker.fetch(request, env);
  },
};
