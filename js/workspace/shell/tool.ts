import { runJob } from "#shell-thread";
import type { ToolContext } from "../../tool.ts";
import type { SharedFiles, Write } from "../shared-files.ts";
import { exactText, splitLines } from "../tree.ts";
import type { Job, JobResult, Scratch } from "./job.ts";

/** What lasts from one command to the next beside the files. It is not journalled. */
export interface ShellMemory {
  folders: Set<string>;
  /** By agent. */
  scratch: Map<string, Scratch>;
}

const DISCARDED = "The command changed no file.";

/** Runs a command on the files as they are now, then makes its writes as one change or not at all. */
export async function runShell(
  shared: SharedFiles,
  memory: ShellMemory,
  { command, timeoutMs }: { command: string; timeoutMs: number },
  { agent, readOnly, signal }: ToolContext,
): Promise<string> {
  const { files } = shared.tree;
  const step = files.step();
  const job: Job = {
    command,
    readOnly,
    paths: files.paths(step),
    sizes: files.sizes(step),
    folders: new Set(memory.folders),
    scratch: memory.scratch.get(agent) ?? new Map(),
  };
  const result = await within(timeoutMs, signal, (stop) =>
    runJob(job, (path) => files.bytes(path, step) ?? new Uint8Array(), stop),
  );
  signal.throwIfAborted();
  if (result.cutOff) throw `${result.output}\n${DISCARDED}`;

  try {
    if (!readOnly) await shared.commit(agent, result.writes.map(asText), agent);
  } catch (thrown) {
    throw typeof thrown === "string" ? `${thrown}\n${DISCARDED}` : thrown;
  }
  for (const folder of job.folders) if (!result.folders.has(folder)) memory.folders.delete(folder);
  for (const folder of result.folders) memory.folders.add(folder);
  memory.scratch.set(agent, result.scratch);
  // Only now, so that a command cannot excuse its own stale write by reading the file.
  for (const path of splitLines(files.unread(agent, result.reads.join("\n")))) {
    await shared.apply(() => files.shown(agent, path, result.output), agent);
  }
  return result.output;
}

function asText([path, bytes, from]: JobResult["writes"][number]): Write {
  try {
    return [path, bytes && exactText(bytes), from];
  } catch {
    throw `${path} would not be UTF-8 text. Keep binary files in /tmp.`;
  }
}

async function within<T>(
  ms: number,
  signal: AbortSignal,
  run: (stop: AbortSignal) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const stop = new AbortController();
  const interrupt = (): void => stop.abort(signal.reason);
  const timer = setTimeout(() => stop.abort(`Stopped after ${ms / 1000} s. ${DISCARDED}`), ms);
  signal.addEventListener("abort", interrupt);
  try {
    return await run(stop.signal);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", interrupt);
  }
}
