import type { StoredEvent } from "ripieno";
import { lastIndexUpTo, latest } from "./sorted.ts";
import { estimateTokens, nameOf, ROOT } from "./words.ts";

type EventOf<Type extends StoredEvent["type"]> = Extract<StoredEvent, { type: Type }>;
type SpanKind = "model" | "tool" | "wait" | "approval" | "retry";
type MarkKind = "task" | "message" | "summary" | "fault";

/** Something that passed from one agent to another. */
export interface Letter {
  seq: number;
  kind: "task" | "message" | "summary";
  from: string;
  to: string;
}

/** An estimated number of tokens, summed up to event `seq`. */
interface Tally {
  seq: number;
  tokens: number;
}

/** One agent's events, sorted for drawing. */
export class Lane {
  readonly events: StoredEvent[] = [];
  readonly requests: EventOf<"request_started">[] = [];
  readonly calls: EventOf<"tool_started">[] = [];
  /** What its model wrote and its tools returned. */
  readonly produced: Tally[] = [];
  /** What it passed to its parent. */
  readonly passed: Tally[] = [];
  /** SVG path data on the score's clock, which only ever grows. */
  readonly strokes: Partial<Record<SpanKind | MarkKind, string>> = {};
  readonly open = new Map<string, { kind: SpanKind; from: number }>();
  spawn: EventOf<"agent_spawned"> | undefined;
  lastResult = "";

  /** `used` collects the kinds of stroke in all lanes. */
  constructor(
    readonly path: string,
    readonly used: Set<string>,
  ) {}

  stroke(kind: SpanKind | MarkKind, from: number, to: number): void {
    this.used.add(kind);
    this.strokes[kind] = `${this.strokes[kind] ?? ""}M${from} 0H${to}`;
  }

  begin(key: string, kind: SpanKind, at: number): void {
    this.end(key, at);
    this.open.set(key, { kind, from: at });
  }

  end(key: string, at: number): void {
    const span = this.open.get(key);
    if (span) this.stroke(span.kind, span.from, at);
    this.open.delete(key);
  }
}

// Bursts are stretched so that they can be seen, and silences are cut so that they need not be sat through.
const SHORTEST_GAP_MS = 8;
const LONGEST_GAP_MS = 2000;

function addTo(tallies: Tally[], seq: number, tokens: number): void {
  tallies.push({ seq, tokens: (tallies.at(-1)?.tokens ?? 0) + tokens });
}

/** An index of a run's events by agent and by time. The agents' state is not here: that is the core's fold. */
export class Score {
  readonly events: StoredEvent[] = [];
  /** The sub-agents' lanes, in spawn order. */
  readonly children: Lane[] = [];
  readonly letters: Letter[] = [];
  readonly prompts: EventOf<"message_queued">[] = [];
  /** Spawns, refusals and the starts of runs, which clear the last refusal. */
  readonly gate: EventOf<"agent_spawned" | "spawn_refused" | "run_started">[] = [];
  readonly strokeKinds = new Set<string>(["model", "tool", "wait", "task", "summary"]);
  readonly #lanes = new Map<string, Lane>();
  readonly #clock: number[] = [0];
  #maxResultChars = Number.POSITIVE_INFINITY;

  get duration(): number {
    return this.#clock.at(-1) ?? 0;
  }

  timeOf(seq: number): number {
    return this.#clock[seq] ?? this.duration;
  }

  seqAt(time: number): number {
    return Math.max(
      0,
      lastIndexUpTo(this.#clock, time, (tick) => tick),
    );
  }

  event(seq: number): StoredEvent | undefined {
    return this.events[seq - 1];
  }

  lane(path: string): Lane {
    let lane = this.#lanes.get(path);
    if (!lane) {
      lane = new Lane(path, this.strokeKinds);
      this.#lanes.set(path, lane);
    }
    return lane;
  }

  nameOf(path: string): string {
    return nameOf({ path, nickname: this.#lanes.get(path)?.spawn?.nickname ?? null });
  }

  /** Changes whenever something happens to that agent, so it tells when a view of it is out of date. */
  revision(path: string, seq: number): number {
    return latest(this.lane(path).events, seq)?.seq ?? 0;
  }

  add(event: StoredEvent): void {
    // The time that a session waited for its first input is no part of the run.
    const gap = this.gate.length > 0 ? event.time - (this.events.at(-1)?.time ?? 0) : 0;
    const now = this.duration + Math.min(Math.max(gap, SHORTEST_GAP_MS), LONGEST_GAP_MS);
    this.events.push(event);
    this.#clock.push(now);
    const lane = this.lane(event.agent);
    lane.events.push(event);
    drawSpans(lane, event, now);
    this.#file(lane, event, now);
  }

  #file(lane: Lane, event: StoredEvent, now: number): void {
    const { seq, agent } = event;
    switch (event.type) {
      case "limits_set":
        this.#maxResultChars = event.limits.maxResultChars;
        break;
      case "agent_spawned":
        lane.spawn = event;
        this.children.push(lane);
        this.gate.push(event);
        break;
      case "spawn_refused":
        lane.stroke("fault", now, now);
        this.gate.push(event);
        break;
      case "run_started":
        this.gate.push(event);
        break;
      case "request_started":
        lane.requests.push(event);
        break;
      case "request_finished":
        for (const item of event.items) addTo(lane.produced, seq, estimateTokens(item.text));
        if (event.error) lane.stroke("fault", now, now);
        break;
      case "tool_started":
        lane.calls.push(event);
        break;
      case "tool_finished":
        addTo(lane.produced, seq, estimateTokens(event.item.text));
        break;
      case "status_changed":
        lane.lastResult = typeof event.status === "string" ? "" : (Object.values(event.status)[0] ?? "");
        break;
      case "message_queued": {
        const kind = event.kind === "message" ? "message" : "task";
        lane.stroke(kind, now, now);
        if (event.from) this.letters.push({ seq, kind, from: event.from, to: agent });
        if (event.kind === "user" && agent === ROOT) this.prompts.push(event);
        break;
      }
      case "task_finished":
        lane.stroke(event.outcome === "completed" ? "summary" : "fault", now, now);
        if (lane.spawn && !lane.spawn.fromCode) {
          this.letters.push({ seq, kind: "summary", from: agent, to: lane.spawn.parent });
        }
        break;
      case "message_delivered": {
        const sender = event.from === null ? undefined : this.#lanes.get(event.from);
        if (sender?.spawn?.parent !== agent) break;
        const mail = this.event(event.queued);
        const text =
          mail?.type === "message_queued" ? mail.item.text : sender.lastResult.slice(0, this.#maxResultChars);
        addTo(sender.passed, seq, estimateTokens(text));
        break;
      }
    }
  }
}

function drawSpans(lane: Lane, event: StoredEvent, now: number): void {
  switch (event.type) {
    case "request_started":
      lane.begin("request", "model", now);
      break;
    case "retrying":
      lane.begin("request", "retry", now);
      break;
    case "request_finished":
      lane.end("request", now);
      break;
    case "approval_requested":
      lane.begin(`${event.call}`, "approval", now);
      break;
    case "tool_started":
      lane.begin(`${event.call}`, "tool", now);
      break;
    case "wait_started":
      lane.open.set(`${event.call}`, { kind: "wait", from: now });
      break;
    case "tool_finished":
      lane.end(`${event.call}`, now);
      break;
    case "turn_completed":
    case "turn_aborted":
      for (const key of lane.open.keys()) lane.end(key, now);
      break;
  }
}
