import { asError, splitLines, type Tree } from "./tree.ts";

/** One file that differs from the starting files. */
export interface FileChange {
  path: string;
  status: "added" | "modified" | "deleted" | "renamed";
  /** The starting path of a renamed file. */
  from?: string;
  /** Lines added. */
  added: number;
  /** Lines removed. */
  removed: number;
  /** The paths of the agents that wrote to it, and `user` for `Workspace.write`. */
  agents: string[];
}

/** The files at one moment. Paths are relative, such as `src/a.js`. */
export interface WorkspaceView {
  /** Sorted. */
  paths(): string[];
  read(path: string): string | undefined;
  /** The text that the file started with. */
  original(path: string): string | undefined;
  /** A copy of every file. */
  files(): Record<string, string>;
  changes(): FileChange[];
  /** The patch from the starting files, for `git apply`: all of it, or one file's part. */
  diff(path?: string): string;
}

/** A view at `step`, or else one that follows the tree. */
export function viewOf(tree: () => Tree, step?: number): WorkspaceView {
  const now = (): number => step ?? tree().files.step();
  const paths = (): string[] => splitLines(tree().files.paths(now()));
  const read = (path: string): string | undefined => tree().files.text(path, now());
  return {
    paths,
    read,
    original: (path) => tree().files.text(path, 0),
    files: () => Object.fromEntries(paths().map((path) => [path, read(path) as string])),
    changes: () => JSON.parse(tree().files.changes(now())),
    diff(path) {
      try {
        return tree().files.diff(now(), path);
      } catch (thrown) {
        throw asError(thrown);
      }
    },
  };
}
