// A pull-request reviewer: one Durable Object for each session, and one agent for each changed file.
import { tool } from "ripieno";
import { createWorker } from "ripieno/cloudflare";
import { z } from "zod";

export type Env = Record<"REPO" | "MODEL" | "BASE_URL" | "API_KEY" | "GITHUB_TOKEN" | "CLIENT_TOKEN", string>;
type Change = { filename: string; patch?: string };

async function changes(env: Env, pull: number, page = 1): Promise<Change[]> {
  const url = `https://api.github.com/repos/${env.REPO}/pulls/${pull}/files?per_page=100&page=${page}`;
  const headers = { authorization: `Bearer ${env.GITHUB_TOKEN}`, "user-agent": "ripieno-reviewer" };
  const response = await fetch(url, { headers });
  if (!response.ok) throw new Error(`GitHub answered ${response.status}.`);
  const files = (await response.json()) as Change[];
  return files.length < 100 ? files : [...files, ...(await changes(env, pull, page + 1))];
}

const { worker, SessionObject } = createWorker<Env>({
  authorize: (request, env) =>
    env.CLIENT_TOKEN && request.headers.get("authorization") === `Bearer ${env.CLIENT_TOKEN}` && "team",
  session: ({ env }) => ({
    model: { api: "chat", name: env.MODEL, baseUrl: env.BASE_URL, apiKey: env.API_KEY },
    instructions: "To review a pull request, spawn one reviewer per changed file, then merge their findings.",
    roles: { reviewer: { instructions: "Read one file's patch and report its faults.", forkTurns: "none" } },
    limits: { onFull: "queue" },
    rootTools: ["changed_files"],
    tools: {
      changed_files: tool({
        description: "Lists the files that a pull request changes.",
        parameters: z.object({ pull: z.int() }),
        readOnly: true,
        execute: async ({ pull }) => (await changes(env, pull)).map(({ filename }) => filename),
      }),
      read_patch: tool({
        description: "Gives one file's patch in a pull request.",
        parameters: z.object({ pull: z.int(), file: z.string() }),
        readOnly: true,
        execute: async ({ pull, file }) =>
          (await changes(env, pull)).find(({ filename }) => filename === file)?.patch ?? "No text patch.",
      }),
    },
  }),
  onFinish: ({ id, run }) => console.log(`Review ${id}: ${run.error?.message ?? run.text}`),
});

export { SessionObject };
export default worker;
