// Events in, spans out: a run holds agents, and an agent holds its requests, its tools and its children.
import type * as Api from "@opentelemetry/api";
import type { Failure, Item, StoredEvent, Trace } from "../generated/types.ts";
import {
  finishReason,
  inputMessages,
  outputMessages,
  requestAttributes,
  systemInstructions,
  usageAttributes,
} from "./attributes.ts";
import type { SessionFacts } from "./facts.ts";
import type { TraceOptions } from "./options.ts";

type EventOf<Type> = Extract<StoredEvent, { type: Type }>;
type Problem = { code: Failure["code"] | "tool_error"; message: string };

/** One agent's open task. */
interface Task {
  span: Api.Span;
  request?: { span: Api.Span; sentAt: number; hasDelta: boolean };
  /** By their number in the last response. */
  calls: Map<number, Api.Span>;
  /** How many attempts at its next request have failed. */
  retries: number;
  answer?: Item;
  /** Why its turn is being stopped. The calls that this cuts short did not fail by themselves. */
  stop?: Failure;
}

const ROOT = "/root";
const LET_GO: Problem = { code: "interrupted", message: "The session was let go, or tracing ended." };
const TRACEPARENT = /^[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})/;

export class SpanTree {
  readonly #api: typeof Api;
  readonly #tracer: Api.Tracer;
  readonly #facts: SessionFacts;
  readonly #options: TraceOptions;
  readonly #tasks: Map<string, Task> = new Map();
  #run: Api.Span | undefined;
  /** A run's span waits for its input, which may bring a trace context. */
  #due: { time: number; context: Api.Context } | undefined;

  constructor(api: typeof Api, facts: SessionFacts, options: TraceOptions) {
    this.#api = api;
    this.#tracer = (options.tracerProvider ?? api.trace).getTracer("ripieno");
    this.#facts = facts;
    this.#options = options;
  }

  record(event: StoredEvent): void {
    const { agent, time } = event;
    const open = this.#tasks.get(agent);
    switch (event.type) {
      case "run_started":
        this.#due = { time, context: this.#api.context.active() };
        break;
      case "message_queued":
        this.#queued(event);
        break;
      case "turn_started":
        this.#task(agent, time).stop = undefined;
        break;
      case "stopped":
        for (const [path, task] of this.#tasks)
          if (`${path}/`.startsWith(`${agent}/`)) task.stop = event.error;
        break;
      case "request_started":
        this.#startRequest(event);
        break;
      case "request_finished":
        if (open) this.#finishRequest(open, event);
        break;
      case "retrying":
        if (open) open.retries = event.attempt;
        break;
      case "approval_requested":
        this.#call(event).addEvent("ripieno.approval_requested", time);
        break;
      case "approval_decided":
        open?.span.addEvent("ripieno.approval_decided", { "ripieno.decision": event.decision }, time);
        break;
      case "tool_started":
        this.#call(event);
        break;
      case "tool_finished":
        this.#finishCall(event);
        break;
      case "spawn_refused":
        open?.span.addEvent("ripieno.spawn_refused", { "ripieno.limit": event.reason }, time);
        break;
      case "compacted":
        open?.span.addEvent("ripieno.compacted", time);
        break;
      case "turn_aborted":
        if (open) this.#endWork(open, time, event.error);
        break;
      case "task_finished":
        this.#endTask(agent, time, event.error);
        break;
      case "run_finished":
        this.#runSpan(time).setAttributes({
          // Not the conventions' names: backends add those up, and the requests already have them.
          "ripieno.run.input_tokens": event.usage.input,
          "ripieno.run.output_tokens": event.usage.output,
        });
        this.endAll(time, event.error);
    }
  }

  noteDelta(agent: string): void {
    const request = this.#tasks.get(agent)?.request;
    if (!request || request.hasDelta) return;
    request.hasDelta = true;
    request.span.setAttribute("gen_ai.response.time_to_first_chunk", (Date.now() - request.sentAt) / 1000);
  }

  endAll(time: number, error: Problem | null = LET_GO): void {
    for (const agent of [...this.#tasks.keys()].reverse()) this.#endTask(agent, time, error);
    if (this.#run) this.#end(this.#run, time, error);
    this.#run = this.#due = undefined;
  }

  #queued(mail: EventOf<"message_queued">): void {
    if (mail.kind === "message") return;
    const { span } = this.#task(mail.agent, mail.time);
    // Input that joins work under way cannot be its parent any more.
    const sender = mail.from ? undefined : this.#remote(mail.trace);
    if (sender && this.#facts.tasks.get(mail.agent) !== mail) span.addLink({ context: sender });
  }

  #runSpan(time: number): Api.Span {
    if (this.#run) return this.#run;
    const { trace, ROOT_CONTEXT } = this.#api;
    const { opening } = this.#facts;
    const sender = this.#remote(opening?.trace);
    const parent = sender ? trace.setSpanContext(ROOT_CONTEXT, sender) : (this.#due?.context ?? ROOT_CONTEXT);
    const attributes = { "gen_ai.workflow.name": "ripieno", "ripieno.run.id": opening?.runId };
    this.#run = this.#start("invoke_workflow", "ripieno", parent, this.#due?.time ?? time, attributes);
    return this.#run;
  }

  /** Spans open on first need, because a restored run goes on from the middle. */
  #task(path: string, time: number): Task {
    const open = this.#tasks.get(path);
    if (open) return open;
    const spawn = this.#facts.spawns.get(path);
    const mail = this.#facts.tasks.get(path);
    const name = spawn?.role ?? "root";
    const span = this.#start("invoke_agent", name, this.#parentOf(path, time), time, {
      "gen_ai.agent.name": name,
      "gen_ai.agent.id": spawn?.id,
      "ripieno.agent.path": path,
      "ripieno.agent.nickname": spawn?.nickname,
    });
    if (mail) this.#content(span, "gen_ai.input.messages", () => inputMessages(mail.item));
    const task = { span, calls: new Map(), retries: 0 };
    this.#tasks.set(path, task);
    return task;
  }

  #parentOf(path: string, time: number): Api.Context {
    const run = this.#runSpan(time);
    const { spawns, tasks, opening } = this.#facts;
    const mail = tasks.get(path);
    const parent = spawns.get(path)?.parent ?? ROOT;
    if (mail?.from && path !== ROOT) return this.#under(this.#task(parent, time).span);
    // Code gave the task, and may have done so from a trace of its own.
    const sender = mail?.trace?.traceparent !== opening?.trace?.traceparent && this.#remote(mail?.trace);
    return sender ? this.#api.trace.setSpanContext(this.#api.ROOT_CONTEXT, sender) : this.#under(run);
  }

  #startRequest({ agent, time, profile: index, digestBytes }: EventOf<"request_started">): void {
    const task = this.#task(agent, time);
    const profile = this.#facts.profiles[index];
    if (!profile) return;
    const { providerName } = this.#options;
    const provider = typeof providerName === "function" ? providerName(profile.model) : providerName;
    const attributes = requestAttributes(profile, provider);
    const span = this.#start("chat", profile.model, this.#under(task.span), time, {
      ...attributes,
      "ripieno.request.attempt": task.retries + 1,
      "ripieno.request.compaction": digestBytes != null || undefined,
    });
    this.#content(span, "gen_ai.system_instructions", () => systemInstructions(profile));
    task.span.setAttribute("gen_ai.request.model", profile.model);
    task.request = { span, sentAt: time, hasDelta: false };
    task.retries = 0;
  }

  #finishRequest(task: Task, { time, usage, estimated, items, error }: EventOf<"request_finished">): void {
    const span = task.request?.span;
    if (!span) return;
    task.request = undefined;
    span.setAttributes({ ...usageAttributes(usage), "ripieno.usage.estimated": estimated });
    if (!error) {
      span.setAttribute("gen_ai.response.finish_reasons", [finishReason(items)]);
      this.#content(span, "gen_ai.output.messages", () => outputMessages(items));
      task.answer = items.findLast((item) => item.type === "answer");
    }
    this.#end(span, time, error);
  }

  #call(event: EventOf<"approval_requested" | "tool_started" | "tool_finished">): Api.Span {
    const { span: parent, calls } = this.#task(event.agent, event.time);
    const open = calls.get(event.call);
    if (open) return open;
    const span = this.#start("execute_tool", event.tool, this.#under(parent), event.time, {
      "gen_ai.tool.name": event.tool,
      "gen_ai.tool.call.id": event.callId,
      "gen_ai.tool.type": "function",
    });
    if ("arguments" in event)
      this.#content(span, "gen_ai.tool.call.arguments", () => JSON.stringify(event.arguments));
    calls.set(event.call, span);
    return span;
  }

  #finishCall(event: EventOf<"tool_finished">): void {
    const { item, time } = event;
    const span = this.#call(event);
    const task = this.#task(event.agent, time);
    task.calls.delete(event.call);
    if (!item.failed) this.#content(span, "gen_ai.tool.call.result", () => item.text);
    this.#end(span, time, item.failed ? (task.stop ?? { code: "tool_error", message: item.text }) : null);
  }

  #endWork(task: Task, time: number, error: Problem | null): void {
    for (const span of [task.request?.span, ...task.calls.values()])
      if (span) this.#end(span, time, error ?? LET_GO);
    task.request = undefined;
    task.calls.clear();
    task.retries = 0;
  }

  #endTask(path: string, time: number, error: Problem | null): void {
    const task = this.#tasks.get(path);
    if (!task) return;
    this.#tasks.delete(path);
    this.#endWork(task, time, error);
    const { answer } = task;
    if (answer && !error) this.#content(task.span, "gen_ai.output.messages", () => outputMessages([answer]));
    this.#end(task.span, time, error);
  }

  #start(
    operation: string,
    subject: string,
    parent: Api.Context,
    time: number,
    own: Api.Attributes,
  ): Api.Span {
    const kind = operation === "chat" ? this.#api.SpanKind.CLIENT : this.#api.SpanKind.INTERNAL;
    const attributes = {
      "gen_ai.operation.name": operation,
      "gen_ai.conversation.id": this.#facts.sessionId,
      ...own,
    };
    return this.#tracer.startSpan(`${operation} ${subject}`, { kind, attributes, startTime: time }, parent);
  }

  #end(span: Api.Span, time: number, error: Problem | null): void {
    if (error) {
      // An error's message can quote a prompt or a tool's output.
      const message = this.#options.captureContent ? error.message : undefined;
      span
        .setAttribute("error.type", error.code)
        .setStatus({ code: this.#api.SpanStatusCode.ERROR, message });
    }
    span.end(time);
  }

  #content(span: Api.Span, name: string, value: () => string): void {
    if (this.#options.captureContent === true && span.isRecording()) span.setAttribute(name, value());
  }

  #under(span: Api.Span): Api.Context {
    return this.#api.trace.setSpan(this.#api.ROOT_CONTEXT, span);
  }

  #remote(trace: Trace | undefined): Api.SpanContext | undefined {
    const [, traceId = "", spanId = "", flags = ""] = TRACEPARENT.exec(trace?.traceparent ?? "") ?? [];
    const traceState = trace?.tracestate ? this.#api.createTraceState(trace.tracestate) : undefined;
    const context = { traceId, spanId, traceFlags: Number.parseInt(flags, 16), traceState, isRemote: true };
    return this.#api.isSpanContextValid(context) ? context : undefined;
  }
}
