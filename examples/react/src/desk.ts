import { type Api, createSession, type Session, tool } from "ripieno";
import { indexedDbStore } from "ripieno/stores";
import { z } from "zod";
import { NOTES } from "./notes.ts";
import { liveText, type Watched, watched } from "./watched.ts";

/** Filled in by vite.config.ts. */
declare const MODEL: { api: Api; name: string };

export const Report = z.object({
  advice: z.string(),
  findings: z.array(z.object({ topic: z.string(), finding: z.string() })),
});

export interface Desk {
  session: Session;
  isScripted: boolean;
  /** What each agent is writing right now, by path. */
  writing: Watched<Record<string, string>>;
  pinned: Watched<string | null>;
  /** A failure that the run's own state does not show. */
  problem: Watched<string | null>;
  ask(question: string): void;
  startOver(): Promise<void>;
}

export async function openDesk(): Promise<Desk> {
  const store = indexedDbStore("research-desk");
  const pinned = watched(localStorage.getItem("pinned"));
  const problem = watched<string | null>(null);

  const session = await createSession({
    model: { ...MODEL, baseUrl: "/api/model" },
    store,
    instructions:
      "As the lead, give each candidate answer to a sub-agent, wait for all of them, pin your advice, and report. " +
      "As a sub-agent, search the notes and report in two sentences.",
    forkTurns: "none",
    rootTools: ["pin_advice"],
    limits: { maxRequests: 40 },
    tools: {
      search_notes: tool({
        description: "Finds the notes on browser storage that hold any word of the query.",
        parameters: z.object({ query: z.string() }),
        readOnly: true,
        execute({ query }) {
          const words = query.toLowerCase().match(/\w+/g) ?? [];
          const found = NOTES.filter((note) => words.some((word) => note.toLowerCase().includes(word)));
          return found.join(" ") || "No note matches.";
        },
      }),
      pin_advice: tool({
        description: "Pins one sentence of advice to the top of the user's page.",
        parameters: z.object({ text: z.string() }),
        needsApproval: true,
        execute({ text }) {
          localStorage.setItem("pinned", text);
          pinned.set(text);
          return "Pinned.";
        },
      }),
    },
  });
  const writing = liveText(session);
  const show = (error: Error): void => problem.set(session.state().run?.error ? null : error.message);

  // A reload cuts the run off. Finished work is in the store, and is not done again.
  if (session.state().run?.finished === false) session.resume({ output: Report }).catch(show);

  return {
    session,
    isScripted: MODEL.name === "scripted",
    writing,
    pinned,
    problem,
    ask(question) {
      problem.set(null);
      session.run(question, { output: Report }).catch(show);
    },
    async startOver() {
      await session.close();
      await store.delete();
      localStorage.removeItem("pinned");
      location.reload();
    },
  };
}
