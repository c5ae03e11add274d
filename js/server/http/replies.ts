// What the server answers with: JSON, refusals and failures.
import { RipienoError } from "../../error.ts";
import type { Reply, WireError } from "../protocol.ts";

export const NO_STORE = { "cache-control": "no-store", "x-content-type-options": "nosniff" } as const;
/** These keep proxies and compression from holding a stream's pieces back. */
export const UNBUFFERED = {
  ...NO_STORE,
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
} as const;
export const CUT_OFF = "The session was cut off, and will be restored. Ask again.";

/** A request that is turned down, with the status to answer it with. */
export class Refusal extends RipienoError {
  readonly status: number;

  constructor(status: number, code: WireError["code"], message: string) {
    super(code, message);
    this.status = status;
  }
}

export const badRequest = (message: string): Refusal => new Refusal(400, "invalid_input", message);
export const forbidden = (message: string): Refusal => new Refusal(403, "unauthorized", message);
export const shuttingDown = (): Refusal =>
  new Refusal(503, "unavailable", "The server is shutting down. Ask again.");

/** Failures of the work that was asked for. None is a 5xx, since asking again would not help. */
const STATUS: Partial<Record<WireError["code"], number>> = {
  invalid_input: 400,
  not_found: 404,
  interrupted: 409,
  budget_exhausted: 422,
  context_overflow: 422,
  invalid_output: 422,
  model_error: 424,
};

export function json(body: unknown, status = 200): Response {
  return Response.json(body, { status, headers: NO_STORE });
}

export function report(error: unknown): void {
  console.error("Ripieno server:", error);
}

/** Faults of the server go to its log. Their messages may name its files or quote its settings. */
function failure(thrown: unknown): { status: number; error: WireError } {
  const known = thrown instanceof RipienoError ? thrown : undefined;
  const status = known instanceof Refusal ? known.status : known && STATUS[known.code];
  if (known && status) return { status, error: { code: known.code, message: known.message } };
  report(thrown);
  const code = known?.code ?? "unavailable";
  return code === "store_error" || code === "internal_agent_died"
    ? { status: 503, error: { code, message: CUT_OFF } }
    : { status: 500, error: { code, message: "The server failed. Its log has the cause." } };
}

export function failureResponse(thrown: unknown, rest: Reply = {}): Response {
  const { status, error } = failure(thrown);
  return json({ ...rest, error }, status);
}
