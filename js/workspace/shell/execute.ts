import { Bash, type BashOptions, defineCommand, InMemoryFs, MountableFs } from "just-bash";
import { DraftFileSystem } from "./file-system.ts";
import type { Job, JobResult, Scratch } from "./job.ts";

const MOUNT = "/workspace";
const MAX_OUTPUT_CHARS = 30_000;
const MAX_SCRATCH_BYTES = 16_000_000;
/** just-bash gives 126 both for a limit and for a file that cannot be run. */
const LIMIT_MESSAGE = /limit|exceeded|too many|maximum|deadline/i;

interface Bounds {
  signal?: AbortSignal;
  limits?: BashOptions["executionLimits"];
}

/** Runs one command. just-bash has no network unless it is given one. */
export async function execute(
  job: Job,
  read: (path: string) => Promise<Uint8Array>,
  { signal, limits }: Bounds = {},
): Promise<JobResult> {
  const base = new InMemoryFs(Object.fromEntries(job.scratch), { maxTotalBytes: MAX_SCRATCH_BYTES });
  base.mkdirSync("/tmp", { recursive: true });
  const draft = new DraftFileSystem(job, read);
  const bash = new Bash({
    fs: new MountableFs({ base, mounts: [{ mountPoint: MOUNT, filesystem: draft }] }),
    cwd: MOUNT,
    env: { HOME: "/tmp" },
    customCommands: [
      defineCommand("apply_patch", async () => ({
        stdout: "",
        stderr: "apply_patch is a tool of its own, not a shell command.\n",
        exitCode: 127,
      })),
    ],
    executionLimits: { maxStringLength: 32_000_000, maxOutputSize: 128_000_000, ...limits },
    // It guards against the JavaScript and Python commands, which are off, by patching the host's globals.
    defenseInDepth: false,
  });
  const { stdout, stderr, exitCode } = await bash
    .exec(job.command, { rawScript: true, signal })
    .catch((error: unknown) => {
      // A redirection that the file system refuses ends the whole script.
      if (!(error instanceof Error && /^E[A-Z]+:/.test(error.message))) throw error;
      return { stdout: "", stderr: `bash: ${error.message}`, exitCode: undefined };
    });

  const notes = [...draft.notes, ...(exitCode ? [`Exit code ${exitCode}.`] : [])].map((note) => `[${note}]`);
  const parts = [cut(stdout), cut(stderr), ...notes].filter(Boolean);
  const lines = parts.map((part, index) =>
    part.endsWith("\n") || index === parts.length - 1 ? part : `${part}\n`,
  );
  return {
    output: lines.join("") || "[No output.]",
    cutOff: exitCode === undefined || (exitCode === 126 && LIMIT_MESSAGE.test(stderr)),
    writes: draft.writes(),
    reads: [...draft.reads],
    folders: draft.emptyFolders(),
    scratch: await scratchOf(base),
  };
}

function cut(text: string): string {
  if (text.length <= MAX_OUTPUT_CHARS) return text;
  const half = MAX_OUTPUT_CHARS / 2;
  return `${text.slice(0, half)}\n[${text.length - MAX_OUTPUT_CHARS} characters are left out.]\n${text.slice(-half)}`;
}

async function scratchOf(base: InMemoryFs): Promise<Scratch> {
  const scratch: Scratch = new Map();
  for (const path of base.getAllPaths()) {
    if (path.startsWith("/tmp/") && (await base.lstat(path)).isFile)
      scratch.set(path, await base.readFileBuffer(path));
  }
  return scratch;
}
