import type {
  AgentInfo,
  Item,
  Op,
  Part,
  Receipt,
  SessionState,
  StoredEvent,
  Trace,
  Usage,
} from "./generated/types.ts";
import type { Schema, SchemaOutput } from "./schema.ts";

/** One delta from the provider. Deltas are live only: the stored `request_finished` has the whole text. */
export type DeltaEvent =
  | { type: "text_delta"; agent: string; text: string }
  | { type: "reasoning_delta"; agent: string; text: string };

export type SessionEvent = StoredEvent | DeltaEvent;

export type Input = string | Part[];

export interface RunResult<Output = unknown> {
  /** The last message. */
  text: string;
  /** The validated answer, if `output` was given. */
  output: Output;
  /** What it cost, sub-agents included. */
  usage: Usage;
}

export interface RunOptions<S extends Schema | undefined = undefined> {
  /** A run with an id already seen is joined, or its result is returned. */
  id?: string;
  /** The schema that the answer must match. */
  output?: S;
  /** Aborting stops the whole tree. */
  signal?: AbortSignal;
  trace?: Trace;
}

export interface SpawnOptions<S extends Schema | undefined = undefined> {
  message: string;
  /** The same key again, also after a restore, gives the same agent. */
  key?: string;
  role?: string;
  /** The schema that the answer must match. */
  output?: S;
  /** Aborting stops this agent and its descendants. */
  signal?: AbortSignal;
  trace?: Trace;
}

export interface Spawned<Output = unknown> {
  path: string;
  result: Promise<RunResult<Output>>;
}

export interface SubmitOptions {
  id?: string;
  /** A message with an id already seen is not queued again. */
  clientUserMessageId?: string;
  /** Sub-agents inherit it. */
  trace?: Trace;
}

export interface EventsOptions {
  /** The last `seq` that the reader has. Default 0. */
  after?: number;
  /** Aborting ends the iteration. */
  signal?: AbortSignal;
  /** A reader this many events behind loses the deltas among them, and no stored event. Default 1,000,000. */
  maxBuffered?: number;
}

/** A tree of agents. Its methods are bound, so they can be passed around by themselves. */
export interface Session extends AsyncDisposable {
  /** Gives the root input, and resolves when the whole tree is quiet again. */
  run<S extends Schema | undefined = undefined>(
    input: Input,
    options?: RunOptions<S>,
  ): Promise<RunResult<SchemaOutput<S>>>;
  /** Makes a child of the root, whose result comes to the caller and not to the root. */
  spawn<S extends Schema | undefined = undefined>(
    options: SpawnOptions<S>,
  ): Promise<Spawned<SchemaOutput<S>>>;
  /** Queues an op for an agent (a path or an id; the root by default), and resolves once it is handled. */
  submit(op: Op, agent?: string, options?: SubmitOptions): Promise<Receipt>;
  /** Listens to every event from now on, in order. Returns a function that stops listening. */
  on(listener: (event: SessionEvent) => void): () => void;
  /** The stored events, then live ones, with no gap. It ends when the session does. */
  events(options?: EventsOptions): AsyncIterableIterator<SessionEvent>;
  agents(): AgentInfo[];
  /** The same object until something changes. So is each agent in it. */
  state(): SessionState;
  /** What that agent's model reads, inherited items first. */
  transcript(agent?: string): Item[];
  /** The whole session as JSON Lines, without line ends. */
  journal(): Iterable<string>;
  /** After a restore: finishes the run that was cut off, or returns the last run's result. */
  resume<S extends Schema | undefined = undefined>(
    options?: Pick<RunOptions<S>, "output" | "signal">,
  ): Promise<RunResult<SchemaOutput<S>>>;
  /** Ends the run, in the whole tree. */
  stop(): Promise<void>;
  /** Lets go of the session and leaves its run resumable. */
  suspend(): Promise<void>;
  /** Stops, shuts down and waits. It can be repeated. */
  close(): Promise<void>;
}
