// Leaves sessions idle in several ways and closes none. Any timer that they kept would hold it for minutes.
import { createSession } from "ripieno";
import { scriptedModel } from "ripieno/testing";
import { call, fanOut, next, stall } from "./support.mjs";

const act = { description: "Acts.", timeoutMs: 600_000, execute: () => "ok" };
const tools = { act, ask: { ...act, needsApproval: true } };

async function leave(label, script, type, end) {
  const session = await createSession({
    model: scriptedModel(script),
    tools,
    retry: { baseDelayMs: 600_000 },
  });
  const reached = next(session, type);
  session.run("Go.").catch(() => {});
  session.events().next();
  await reached;
  await session[end]?.();
  console.log(label);
}

await leave("answered", { ...fanOut, "/root/*": [call("act"), "Done."] }, "run_finished");
await leave("failed", [{ fail: { status: 401 } }], "run_finished");
await leave("stopped", [{ fail: { status: 500 } }], "retrying", "stop");
await leave("suspended", [stall], "text_delta", "suspend");
await leave("asked", [call("ask")], "approval_requested");
setImmediate(() =>
  console.log(process.getActiveResourcesInfo().includes("Timeout") ? "a timer" : "no timer"),
);
