import assert from "node:assert/strict";
import { test } from "node:test";
import { tool, toolContent } from "ripieno";
import { call, failure, open } from "./support.mjs";

const huge = "a".repeat(100_000_000);
const image = (data) => ({ type: "image", mediaType: "image/png", data });
const giving = (output) => ({ tools: { act: tool({ description: "Acts.", execute: () => output }) } });

/** A session, and the size of its wasm memory. */
async function openWatched(t, script, options) {
  const made = t.mock.method(WebAssembly, "Instance");
  const opened = await open(t, script, options);
  const { memory } = made.mock.calls.at(-1).result.exports;
  made.mock.restore();
  return { ...opened, memoryBytes: () => memory.buffer.byteLength };
}

test("input past maxSessionBytes is refused before it takes wasm memory, and the session goes on", async (t) => {
  const { session, memoryBytes } = await openWatched(t, ["Done."]);
  const inputs = [
    () => session.run(huge),
    () => session.run([image(huge)]),
    () => session.run(Array(100).fill({ type: "text", text: huge.slice(0, 1_000_000) })),
    () => session.spawn({ message: huge }),
    () => session.submit({ type: "user_input", text: huge }),
    () => session.submit({ type: "inter_agent_communication", author: "/root", content: huge }),
  ];
  for (const input of inputs) await failure(input, "budget_exhausted", /maxSessionBytes` \(32000000\)/);
  assert.ok(memoryBytes() < 1_000_000, `${memoryBytes()} bytes`);
  assert.equal((await session.run("Go.")).text, "Done.");
});

test("a tool's text is cut, and its image refused, before either takes wasm memory", async (t) => {
  const outputs = [
    [huge, /^a{262144}\n\[The output was cut/],
    [toolContent([{ type: "text", text: huge }]), /^a{262144}\n\[The output was cut/],
    [toolContent([image(huge)]), /maxSessionBytes/],
  ];
  for (const [output, told] of outputs) {
    const { session, requests, memoryBytes } = await openWatched(t, [call("act"), "Done."], giving(output));
    assert.equal((await session.run("Go.")).text, "Done.");
    assert.match(requests[1].outputs[0], told);
    assert.ok(memoryBytes() < 10_000_000, `${memoryBytes()} bytes`);
  }
});

test("a raised limit lets large input in, and a low one still lets an op in", async (t) => {
  const raised = await open(t, ["Done."], { limits: { maxSessionBytes: 50_000_000 } });
  assert.equal((await raised.session.run([image(huge.slice(0, 40_000_000))])).text, "Done.");

  const low = await open(t, ["Done."], { limits: { maxSessionBytes: 1 } });
  assert.equal((await low.session.submit({ type: "interrupt" }, "/root", { id: "first" })).id, "first");
});
