import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as settled } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { createSession, replay } from "ripieno";
import { memoryStore } from "ripieno/stores";
import { repoRoot } from "../support/browser.mjs";

// The lessons are part of the site, not of the package. They run here on the built package.
const outfile = join(repoRoot, ".cache", `lessons-${process.pid}.mjs`);
await build({
  entryPoints: [join(repoRoot, "www/lessons/lesson.ts")],
  outfile,
  bundle: true,
  format: "esm",
  external: ["ripieno"],
  tsconfigRaw: {},
});
export const api = await import(pathToFileURL(outfile));
rmSync(outfile);

// Loads every wasm module now: the virtual clock would race ahead while a file is read.
const warmUp = await createSession((await api.lessonOptions(api.firstLesson, { speed: Infinity })).options);
await warmUp.run("Go.");
await warmUp.close();

/** Node 20's mock timers cannot jump to the next timer, and take a missing delay as NaN. */
function virtualClock(t) {
  const timers = new Set();
  let now = 0;
  t.mock.method(Date, "now", () => now);
  t.mock.method(globalThis, "clearTimeout", (timer) => timers.delete(timer));
  t.mock.method(globalThis, "setTimeout", (fire, ms = 0) => {
    const timer = { fire, at: now + Math.ceil(ms) };
    timers.add(timer);
    return timer;
  });
  return function fireNext() {
    const [next] = [...timers].sort((a, b) => a.at - b.at);
    assert.ok(next?.at < 120_000, "the lesson does not end");
    timers.delete(next);
    now = next.at;
    next.fire();
  };
}

/** Plays a lesson at its own pace on a virtual clock, answering each approval after two seconds. */
export async function play(t, lesson, { decision = "approved", speed, signal, onEvent } = {}) {
  const fireNext = virtualClock(t);
  const store = memoryStore();
  const opened = [];
  async function open() {
    const { options, workspace } = await api.lessonOptions(lesson, { speed });
    const session = await createSession({ ...options, store });
    opened.push({ session, workspace });
    session.on((event) => {
      onEvent?.(event);
      if (event.type !== "approval_requested") return;
      setTimeout(() => session.submit({ type: "exec_approval", id: event.id, decision }, event.agent), 2000);
    });
    return session;
  }

  let isOver = false;
  const playing = api.playLesson(lesson, { open, speed, signal });
  playing.catch(() => {}).finally(() => (isOver = true));
  try {
    for (await settled(); !isOver; await settled()) fireNext();
  } finally {
    t.mock.restoreAll();
    t.after(() => opened.at(-1)?.session.close());
  }

  const { text } = await playing;
  const journal = await replay(store.read());
  const events = journal.events();
  return {
    ...opened.at(-1),
    text,
    journal,
    events,
    sessions: opened.length,
    agent: (path) => journal.at(journal.lastSeq).agents.find((agent) => agent.path === path),
    of: (type, agent) => events.filter((event) => event.type === type && (!agent || event.agent === agent)),
  };
}
