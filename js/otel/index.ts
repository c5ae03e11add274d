import type { Session } from "../session-types.ts";
import { refuseUnknown } from "../shared/check-options.ts";
import { missingPeer } from "../shared/missing-peer.ts";
import { SessionFacts } from "./facts.ts";
import type { TraceOptions } from "./options.ts";
import { SpanTree } from "./span-tree.ts";

export type { TraceOptions };

/**
 * Records spans for what the session does from now on, by OpenTelemetry's GenAI conventions. Tracing ends
 * with the session, or when the function that this resolves to is called.
 */
export async function traceSession(session: Session, options: TraceOptions = {}): Promise<() => void> {
  refuseUnknown("traceSession", options, { tracerProvider: true, captureContent: true, providerName: true });
  const api = await import("@opentelemetry/api").catch((cause: unknown) => {
    throw missingPeer("otel", "@opentelemetry/api", cause);
  });
  const facts = new SessionFacts();
  const tree = new SpanTree(api, facts, options);

  await learnPast(session, facts);

  const stopped = new AbortController();
  // A listener is never late, so a run's spans have ended by the time that `run` resolves.
  const off = session.on((event) => {
    if (!("seq" in event)) return tree.noteDelta(event.agent);
    facts.learn(event);
    tree.record(event);
  });
  const stop = (): void => {
    off();
    stopped.abort();
    tree.endAll(Date.now());
  };
  void ending(session, stopped.signal).then(stop, stop);
  return stop;
}

/** A session that was restored or used has recorded its id, its models and its trace context already. */
async function learnPast(session: Session, facts: SessionFacts): Promise<void> {
  // Stored events come with no wait. `state()` also counts those not yet stored, which a listener will get.
  const waited = new AbortController();
  const timer = setTimeout(() => waited.abort());
  try {
    for await (const event of session.events({ signal: waited.signal })) {
      if (!("seq" in event)) continue;
      facts.learn(event);
      if (event.seq === session.state().seq) break;
    }
  } finally {
    clearTimeout(timer);
  }
}

/** Resolves when the session ends. A suspension leaves no event, but it ends every feed. */
async function ending(session: Session, signal: AbortSignal): Promise<void> {
  for await (const _ of session.events({ after: Number.MAX_SAFE_INTEGER, signal }));
}
