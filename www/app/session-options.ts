import type { Limits, RoleOptions, SessionOptions } from "ripieno";
import type { StepsByAgent } from "ripieno/testing";
import { type Workspace, workspace } from "ripieno/workspace";
import { type Lesson, lessonOptions, workspaceOf } from "../lessons/lesson.ts";
import type { RunRecord } from "./record.ts";
import { readRoleFiles } from "./role-files.ts";

export type Files = Record<string, string>;

const LAST_LINE = {
  text: "The script has no more lines for me. Press **New** to play it again, or pick a real model in **Settings**.",
  repeat: true,
};

/** A student may talk to any agent at any time, so each gets a line for when its script has run out. */
function openEnded(lesson: Lesson): Lesson {
  const script = Object.entries(lesson.script).map(([agent, steps]) => {
    const last = steps.at(-1);
    return [agent, typeof last === "object" && last.repeat ? steps : [...steps, LAST_LINE]];
  });
  return { ...lesson, script: Object.fromEntries(script) as StepsByAgent };
}

export interface Rules {
  roles: Record<string, RoleOptions>;
  limits: Partial<Limits>;
}

/** The roles and limits of a run: the lesson's, unless the user has changed them. */
export async function rulesOf({ lesson, roles, limits }: RunRecord): Promise<Rules & { warnings: string[] }> {
  const parsed = roles?.length ? await readRoleFiles(roles) : undefined;
  return {
    roles: { ...(roles ? parsed : lesson?.options?.roles) },
    limits: { ...lesson?.options?.limits, ...limits },
    warnings: parsed?.warnings ?? [],
  };
}

/** A run's workspace as it starts: the lesson's, the user's own files, or else the sample project. */
export async function startingWorkspace(
  record: RunRecord,
  files: Files | undefined,
): Promise<Workspace | undefined> {
  const { lesson, askBeforeWrites: needsApproval = false } = record;
  if (lesson) return lesson.workspace && workspaceOf(lesson.workspace);
  return files ? workspace(files, { needsApproval }) : workspaceOf({ sample: true, needsApproval });
}

interface Sources {
  files: Files | undefined;
  speed: number;
  realModel(): Pick<SessionOptions, "model">;
}

export async function sessionOptions(
  record: RunRecord,
  { files, speed, realModel }: Sources,
): Promise<SessionOptions> {
  const { roles, limits } = await rulesOf(record);
  if (record.lesson)
    return { ...(await lessonOptions(openEnded(record.lesson), { speed })).options, roles, limits };
  return { ...realModel(), tools: (await startingWorkspace(record, files))?.tools ?? {}, roles, limits };
}
