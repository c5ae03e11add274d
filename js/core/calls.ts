// What a local session and a remote one do alike around each call.
import { describe, RipienoError } from "../error.ts";
import type { Answer } from "../generated/types.ts";
import { isStandard, type Schema, validate } from "../schema.ts";
import type { RunResult, Session } from "../session-types.ts";

export function refuseIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted)
    throw new RipienoError("interrupted", "The signal was already aborted.", { cause: signal.reason });
}

/** The answer, with its output as a Standard Schema gives it. */
export async function validated<Output>(
  answer: Answer,
  schema: Schema | undefined,
): Promise<RunResult<Output>> {
  if (isStandard(schema)) {
    answer.output = await validate(schema, answer.output).catch((cause: unknown) => {
      throw new RipienoError("invalid_output", `The answer does not match: ${describe(cause)}`, { cause });
    });
  }
  return answer as RunResult<Output>;
}

/** Has `await using` close the session. */
export function disposable<Kind extends Session>(session: Omit<Kind, typeof Symbol.asyncDispose>): Kind {
  // Compilers that lower `await using` for hosts without the symbol look for the registered one.
  const dispose = Symbol.asyncDispose ?? Symbol.for("Symbol.asyncDispose");
  return Object.assign(session, { [dispose]: session.close }) as unknown as Kind;
}
