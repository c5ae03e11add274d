import { canStop } from "#shell-thread";
import { RipienoError } from "../error.ts";
import { refuseUnknown } from "../shared/check-options.ts";
import type { Tool } from "../tool.ts";
import { DEFAULT_NAME } from "./records.ts";
import { SharedFiles } from "./shared-files.ts";
import { toolsOf, type WorkspaceTools } from "./tools.ts";
import { asError, limitsOf, positive, type WorkspaceLimits } from "./tree.ts";
import { viewOf, type WorkspaceView } from "./view.ts";

/** Each file's path and text. */
export type StartingFiles = Readonly<Record<string, string>> | Iterable<readonly [string, string]>;

export interface WorkspaceOptions extends WorkspaceLimits {
  /** Whether a call that can write waits for an `exec_approval`. Default false. */
  needsApproval?: Tool["needsApproval"];
  /** Whether there is a `shell` tool. Default true, but false in workerd, which cannot stop a command. */
  shell?: boolean;
  /** Default 30,000. */
  shellTimeoutMs?: number;
  /** The name of its journal records, if a session has several workspaces. Default `workspace`. */
  name?: string;
}

export interface Workspace extends WorkspaceView {
  /** For `createSession`. They serve one open session at a time. */
  readonly tools: WorkspaceTools;
  /** The user's own edit, exactly as given. `null` deletes the file. */
  write(path: string, text: string | null): Promise<void>;
}

const OPTIONS = { needsApproval: 1, shell: 1, shellTimeoutMs: 1, name: 1, maxBytes: 1, maxFiles: 1 };
const USER = "user";

/**
 * Files in memory that a session's agents share. A session that is restored brings its own files,
 * which replace these. `tools` is usable without `await`, and the rest once a session has them.
 */
export function workspace(
  files: StartingFiles = {},
  options: WorkspaceOptions = {},
): Promise<Workspace> & Workspace {
  refuseUnknown("workspace()", options, OPTIONS);
  if (typeof files !== "object" || files === null || files instanceof Promise) {
    throw new RipienoError("invalid_config", 'workspace() takes files as { "src/a.js": text }.');
  }
  const { needsApproval = false, shell = canStop, shellTimeoutMs = 30_000, name = DEFAULT_NAME } = options;
  positive("shellTimeoutMs", shellTimeoutMs);
  const shared = new SharedFiles(
    Symbol.iterator in files ? files : Object.entries(files),
    name,
    limitsOf(options),
  );

  const api: Workspace = {
    ...viewOf(() => shared.tree),
    tools: toolsOf(shared, { needsApproval, shell, shellTimeoutMs }),
    async write(path, text) {
      await shared.ready;
      try {
        if (typeof path !== "string" || (typeof text !== "string" && text !== null)) {
          throw "write() takes a path, and text or null.";
        }
        shared.tree.files.mark_read(USER, path, true);
        await shared.commit(USER, [[path, text ?? undefined]]);
      } catch (thrown) {
        throw asError(thrown);
      }
    },
  };
  const loaded = shared.ready.then(() => api);
  // A caller that does not await gets the failure from `createSession`.
  loaded.catch(() => {});
  return Object.assign(loaded, api);
}
