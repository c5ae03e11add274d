import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";

/** The workspace's tools as functions, called as `agent` with no session. */
export function as(ws, agent, { readOnly = false, signal = new AbortController().signal } = {}) {
  const context = { agent, callId: "call", readOnly, signal };
  const calls = Object.entries(ws.tools).map(([name, tool]) => [name, (args) => tool.execute(args, context)]);
  return { ...Object.fromEntries(calls), sh: (command) => ws.tools.shell.execute({ command }, context) };
}

/** Runs `use(folder, git)` in a new repository that holds `files`, and no settings of the machine's. */
export function inRepository(files, use) {
  const folder = mkdtempSync(join(tmpdir(), "ripieno-workspace-"));
  const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (args, input) =>
    execFileSync("git", args, { cwd: folder, env, input, stdio: "pipe" }).toString();
  try {
    git(["init", "-q", "--template="]);
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
    return use(folder, git);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The files that real `git apply` makes of `files` and `diff`. */
export function gitApply(files, diff) {
  return inRepository(files, (folder, git) => {
    if (diff) git(["apply", "-"], diff);
    const found = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    const paths = found.map((entry) => relative(folder, join(entry.parentPath, entry.name)));
    const own = paths.filter((path) => !path.startsWith(".git/"));
    return Object.fromEntries(own.map((path) => [path, readFileSync(join(folder, path), "utf8")]));
  });
}

export const patch = (body) => ({ input: `*** Begin Patch\n${body}\n*** End Patch` });
