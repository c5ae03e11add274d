export type { OpenedFolder, ReadOptions, Skipped } from "./disk/read.ts";
export { type SaveResult, saveToFolder } from "./disk/save.ts";
export { readFolder, readZip, toZip } from "./disk/sources.ts";
export { type HistoryOptions, type WorkspaceHistory, workspaceHistory } from "./history.ts";
export type { WorkspaceLimits } from "./tree.ts";
export type { FileChange, WorkspaceView } from "./view.ts";
export { type StartingFiles, type Workspace, type WorkspaceOptions, workspace } from "./workspace.ts";
