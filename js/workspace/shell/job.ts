// What passes between the workspace and the thread that runs one command.

/** Bytes by path. */
export type Scratch = Map<string, Uint8Array>;

export interface Job {
  command: string;
  readOnly: boolean;
  /** The workspace's files, each followed by a line end. */
  paths: string;
  sizes: Uint32Array;
  /** Folders that hold no file. */
  folders: Set<string>;
  /** The files in /tmp. */
  scratch: Scratch;
}

export interface JobResult {
  /** For the model. */
  output: string;
  /** Whether a limit stopped the command part-way. */
  cutOff: boolean;
  writes: [path: string, bytes: Uint8Array | undefined, from: string | undefined][];
  reads: string[];
  folders: Set<string>;
  scratch: Scratch;
}

type ReadFile = (path: string) => Uint8Array;

/** Runs a job. It rejects with the signal's reason, and stops the job, as soon as the signal aborts. */
export type RunJob = (job: Job, read: ReadFile, signal: AbortSignal) => Promise<JobResult>;

export type ToWorker = { job: Job } | { id: number; bytes: Uint8Array };
export type FromWorker = { result: JobResult } | { error: string } | { id: number; read: string };
