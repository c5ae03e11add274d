import type { Tool, ToolContext } from "../tool.ts";
import type { Query } from "./search.ts";
import type { SharedFiles } from "./shared-files.ts";
import type { ShellMemory } from "./shell/tool.ts";

type FileTool = "list_files" | "read_file" | "search" | "write_file" | "edit_file" | "apply_patch";

export type WorkspaceTools = Record<FileTool, Tool> & Record<string, Tool>;

interface ToolSettings {
  needsApproval: NonNullable<Tool["needsApproval"]>;
  shell: boolean;
  shellTimeoutMs: number;
}

interface Definition<Args> {
  description: string;
  required?: Record<string, Parameter>;
  optional?: Record<string, Parameter>;
  run(args: Args, context: ToolContext): string | Promise<string>;
}

type Parameter = { type: "string" | "integer" | "boolean"; description?: string };

const text: Parameter = { type: "string" };
const flag: Parameter = { type: "boolean" };
const folder: Parameter = { type: "string", description: "Default: the whole workspace" };
const glob: Parameter = { type: "string", description: "Such as *.{js,ts}" };

const PATCH_HELP = `Change several files at once. Quote 3 unchanged lines around each change, with a space before each. Example:
*** Begin Patch
*** Update File: src/a.py
@@ def total():
     items = load()
-    return 0
+    return sum(items)
*** Add File: notes.md
+Text
*** Delete File: old.py
*** End Patch
To rename, put "*** Move to: path" under "*** Update File:".`;

function lineCount(value: number | undefined, otherwise: number): number {
  return value && value > 0 ? Math.min(value, 2 ** 30) : otherwise;
}

export function toolsOf(shared: SharedFiles, settings: ToolSettings): WorkspaceTools {
  const { needsApproval, shellTimeoutMs } = settings;
  /** Each agent's last call, until it ends. */
  const openCalls = new Map<string, Promise<unknown>>();
  const shellMemory: ShellMemory = { folders: new Set(), scratch: new Map() };

  function define<Args>({ description, required = {}, optional, run }: Definition<Args>): Tool {
    return {
      description,
      parameters: {
        type: "object",
        properties: { ...required, ...optional },
        required: Object.keys(required),
        additionalProperties: false,
      },
      attach: (log) => shared.attach(log),
      // One agent's calls take effect in the order in which it made them.
      execute(args, context) {
        const { agent } = context;
        const earlier = openCalls.get(agent);
        const call: Promise<string> = Promise.all([shared.ready, earlier?.catch(() => {})])
          .then(() => {
            context.signal.throwIfAborted();
            if (!earlier) shared.tree.files.settle_reads(agent);
            return run(args as Args, context);
          })
          .finally(() => openCalls.get(agent) === call && openCalls.delete(agent));
        openCalls.set(agent, call);
        return call;
      },
    };
  }

  const reading = <Args>(definition: Definition<Args>): Tool => ({ ...define(definition), readOnly: true });
  const writing = <Args>(definition: Definition<Args>): Tool => ({
    ...define<Args>({
      ...definition,
      run(args, context) {
        if (context.readOnly) throw "You may only read the workspace.";
        return definition.run(args, context);
      },
    }),
    readOnly: false,
    needsApproval,
  });

  const tools: WorkspaceTools = {
    list_files: reading<{ path?: string; glob?: string }>({
      description: "List the workspace's files.",
      optional: { path: folder, glob },
      run: (args) => shared.tree.files.list_files(args.path ?? "", args.glob ?? ""),
    }),
    read_file: reading<{ path: string; offset?: number; limit?: number }>({
      description: "Read a file. Paths are relative, such as src/a.js.",
      required: { path: text },
      optional: {
        offset: { type: "integer", description: "First line, from 1" },
        limit: { type: "integer", description: "Number of lines" },
      },
      run: ({ path, offset, limit }, { agent }) =>
        shared.apply(
          ({ files }) => files.read_file(agent, path, lineCount(offset, 1), lineCount(limit, 2000)),
          agent,
        ),
    }),
    search: reading<Query>({
      description: "Find the lines that match a regular expression, in all files.",
      required: { pattern: text },
      optional: { path: folder, glob, ignore_case: flag },
      run: async (query, { signal }) => (await import("./search.ts")).search(shared.tree, query, signal),
    }),
    write_file: writing<{ path: string; content: string }>({
      description: "Create a file, or replace all of its text.",
      required: { path: text, content: text },
      run: ({ path, content }, { agent }) =>
        shared.apply(({ files }) => files.write_file(agent, path, content), agent),
    }),
    edit_file: writing<{ path: string; old_text: string; new_text: string; replace_all?: boolean }>({
      description: "Replace exact text in a file. old_text must occur once, unless replace_all is true.",
      required: { path: text, old_text: text, new_text: text },
      optional: { replace_all: flag },
      run: ({ path, old_text, new_text, replace_all }, { agent }) =>
        shared.apply(
          ({ files }) => files.edit_file(agent, path, old_text, new_text, replace_all === true),
          agent,
        ),
    }),
    apply_patch: writing<{ input: string }>({
      description: PATCH_HELP,
      required: { input: text },
      run: ({ input }, { agent }) => shared.apply(({ files }) => files.apply_patch(agent, input), agent),
    }),
  };
  if (!settings.shell) return tools;

  tools.shell = {
    ...define<{ command: string }>({
      description:
        "Run a bash command on the workspace's files, from their root. It has text tools (grep, sed, find, sort, diff), but no network, git, node or python.",
      required: { command: text },
      run: async ({ command }, context) =>
        (await import("./shell/tool.ts")).runShell(
          shared,
          shellMemory,
          { command, timeoutMs: shellTimeoutMs },
          context,
        ),
    }),
    needsApproval:
      needsApproval &&
      ((args, context) => !context.readOnly && (needsApproval === true || needsApproval(args, context))),
  };
  return tools;
}
