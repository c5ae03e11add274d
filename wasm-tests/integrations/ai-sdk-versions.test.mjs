// Scripted models in the shapes of each version of the AI SDK's language model specification.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createSession, tool, toolContent } from "ripieno";
import { fromAiSdk } from "ripieno/ai-sdk";

const data = "aGk=";
const mediaType = "image/png";
const nested = {
  reason: (unified) => ({ unified, raw: unified }),
  usage: { inputTokens: { total: 10, cacheRead: 4 }, outputTokens: { total: 2 } },
};
const bare = { type: "file", data, mediaType };
const tagged = { type: "file", data: { type: "data", data }, mediaType };
const VERSIONS = {
  v2: {
    reason: (unified) => unified,
    usage: { inputTokens: 10, cachedInputTokens: 4, outputTokens: 2 },
    images: [bare, { type: "media", data, mediaType }],
  },
  v3: { ...nested, images: [bare, { type: "image-data", data, mediaType }] },
  v4: { ...nested, images: [tagged, tagged] },
};

async function open(t, specificationVersion, replies, options) {
  const calls = [];
  const doStream = async (call) => {
    calls.push(JSON.parse(JSON.stringify(call)));
    return { stream: ReadableStream.from(replies[calls.length - 1]) };
  };
  const look = tool({
    description: "Looks.",
    execute: () => toolContent([{ type: "image", data, mediaType }]),
  });
  const session = await createSession({
    model: fromAiSdk(
      { specificationVersion, provider: "maker.chat", modelId: "scripted", doStream },
      options,
    ),
    tools: { look },
    retry: { baseDelayMs: 1 },
  });
  t.after(session.close);
  return { session, calls };
}

const say = (delta, providerMetadata) => [
  { type: "text-start", id: "0" },
  { type: "text-delta", id: "0", delta },
  { type: "text-end", id: "0", providerMetadata },
];
const finish = (version, reason) => ({
  type: "finish",
  finishReason: VERSIONS[version].reason(reason),
  usage: VERSIONS[version].usage,
});
const signed = (signature) => ({ maker: { signature } });

for (const [version, { images }] of Object.entries(VERSIONS)) {
  test(`${version}: each part goes back in its place with its metadata, and images and usage have their shapes`, async (t) => {
    const first = [
      ...say("First.", signed("a")),
      { type: "reasoning-start", id: "0", providerMetadata: { maker: { id: "r" } } },
      { type: "reasoning-delta", id: "0", delta: "Hm." },
      { type: "reasoning-end", id: "0", providerMetadata: signed("b") },
      ...say("Second."),
      { type: "tool-call", toolCallId: "c1", toolName: "look", input: "", providerMetadata: signed("c") },
      finish(version, "tool-calls"),
    ];
    const replies = [first, [...say("Done."), finish(version, "stop")]];
    const { session, calls } = await open(t, version, replies, { reasoningEffort: "high", temperature: 0.5 });

    const { text, usage } = await session.run([{ type: "image", data, mediaType }]);

    assert.deepEqual([text, usage], ["Done.", { input: 20, cachedInput: 8, output: 4 }]);
    const [, user, assistant, results] = calls[1].prompt;
    assert.deepEqual(assistant.content, [
      { type: "text", text: "First.", providerOptions: signed("a") },
      { type: "reasoning", text: "Hm.", providerOptions: { maker: { id: "r", signature: "b" } } },
      { type: "text", text: "Second." },
      { type: "tool-call", toolCallId: "c1", toolName: "look", input: {}, providerOptions: signed("c") },
    ]);
    assert.deepEqual([user.content.at(-1), results.content[0].output.value.at(-1)], images);
    assert.equal(results.content[0].toolName, "look");
    assert.equal(
      version === "v4" ? calls[0].reasoning : calls[0].providerOptions.maker.reasoningEffort,
      "high",
    );
    assert.equal(calls[0].temperature, 0.5);
  });
}

test("an overload inside a stream is retried, and a refused request is not", async (t) => {
  const failing = (error) => [...say("Half"), { type: "error", error }, finish("v4", "stop")];
  const { session, calls } = await open(t, "v4", [
    failing({ message: "Overloaded", type: "overloaded_error", statusCode: 529 }),
    failing({ message: "Not allowed", statusCode: 403 }),
  ]);
  await assert.rejects(session.run("Go."), { code: "model_error", message: /Not allowed/ });
  assert.equal(calls.length, 2);
});

test("a v2 stream that never said why it ended is retried", async (t) => {
  const { session } = await open(t, "v2", [
    [...say("Half"), finish("v2", "unknown")],
    [...say("Whole."), finish("v2", "stop")],
  ]);
  assert.equal((await session.run("Go.")).text, "Whole.");
});

test("a call that the provider ran itself is not run again", async (t) => {
  const call = { type: "tool-call", toolCallId: "c1", toolName: "look", input: "{}", providerExecuted: true };
  const { session, calls } = await open(t, "v4", [[call, ...say("Found."), finish("v4", "stop")]]);
  assert.equal((await session.run("Go.")).text, "Found.");
  assert.equal(calls.length, 1);
});

test("Anthropic's v2 count of input gets back the tokens that its cache read and wrote", async (t) => {
  const providerMetadata = { anthropic: { cacheCreationInputTokens: 100 } };
  const { session } = await open(t, "v2", [[...say("Done."), { ...finish("v2", "stop"), providerMetadata }]]);
  assert.deepEqual((await session.run("Go.")).usage, { input: 114, cachedInput: 4, output: 2 });
});
