import type { RunResult, Session, SessionOptions } from "ripieno";
import { scriptedModel } from "ripieno/testing";
import { type Workspace, workspace } from "ripieno/workspace";
import { watcher } from "./captions.ts";
import type { Action, Lesson, LessonFile } from "./format.ts";
import sampleProject from "./sample-project.json" with { type: "json" };

function textOf(file: LessonFile): string {
  if (typeof file === "string") return file;
  const lines = file.flatMap((entry) =>
    typeof entry === "string"
      ? entry
      : Array.from({ length: entry.times }, (_, n) => entry.line.replaceAll("{n}", `${n + 1}`)),
  );
  return `${lines.join("\n")}\n`;
}

export function workspaceOf({
  sample,
  files,
  needsApproval = false,
}: NonNullable<Lesson["workspace"]>): PromiseLike<Workspace> {
  const all = Object.entries<LessonFile>({ ...(sample && sampleProject), ...files });
  return workspace(Object.fromEntries(all.map(([path, file]) => [path, textOf(file)])), { needsApproval });
}

/** A lesson's session options, with a model and a workspace of their own. `speed` divides every wait. */
export async function lessonOptions(
  lesson: Lesson,
  { speed = 1 }: { speed?: number } = {},
): Promise<{ options: SessionOptions; workspace: Workspace | undefined }> {
  const model = scriptedModel(lesson.script, { ...lesson.pace, speed, record: false });
  const { retry } = lesson.options ?? {};
  const paced = retry?.baseDelayMs && {
    retry: { ...retry, baseDelayMs: Math.ceil(retry.baseDelayMs / speed) },
  };
  const files = lesson.workspace && (await workspaceOf(lesson.workspace));
  return {
    options: { ...lesson.options, ...paced, model, ...(files && { tools: files.tools }) },
    workspace: files,
  };
}

interface PlayOptions {
  /** Makes the session, at the start and again after a crash. Each must be on the same store. */
  open(): Promise<Session>;
  /** Replaces the lesson's prompt. */
  prompt?: string;
  /** Stops the run, and the actions that are still to come. */
  signal?: AbortSignal;
  speed?: number;
}

/** Runs a lesson and performs its actions. Approvals are left to the student. Gives the last run's result. */
export async function playLesson(
  lesson: Lesson,
  { open, prompt, signal, speed = 1 }: PlayOptions,
): Promise<RunResult> {
  const due = watcher(lesson.actions ?? []);
  const runOptions = signal ? { signal } : {};
  const wait = async (ms = 0): Promise<unknown> =>
    ms / speed && new Promise((resolve) => setTimeout(resolve, ms / speed));
  const pending: Promise<void>[] = [];
  let session: Session;
  let hasFailed = false;
  let mistake: unknown;
  let run = begin(() => session.run(prompt ?? lesson.prompt, runOptions));

  function follow(next: Promise<RunResult>): void {
    run = next;
    next.catch(() => {
      hasFailed ||= run === next;
    });
  }

  async function begin(start: () => Promise<RunResult>): Promise<RunResult> {
    session = await open();
    session.on((event) => {
      if ("seq" in event) pending.push(...due(event).map((action) => perform(action).catch(giveUp)));
    });
    return start();
  }

  async function restore(downMs: number | undefined): Promise<RunResult> {
    await session.suspend();
    await wait(downMs);
    signal?.throwIfAborted();
    return begin(() => session.resume(runOptions));
  }

  async function perform({ afterMs, say, submit, to, crash }: Action): Promise<void> {
    await wait(afterMs);
    if (hasFailed || signal?.aborted) return;
    if (say) follow(session.run(say, runOptions));
    if (crash) follow(restore(crash.downMs));
    if (submit) await session.submit(submit, to);
  }

  // The script may be waiting for the action that failed.
  function giveUp(error: unknown): Promise<void> {
    mistake ??= error;
    return session.stop().catch(() => {});
  }

  follow(run);
  for (;;) {
    const awaited = run;
    await awaited.catch(() => {});
    if (!hasFailed) await Promise.all(pending.splice(0));
    if (mistake) throw mistake;
    if (awaited === run && (hasFailed || !pending.length)) return awaited;
  }
}
