// Renders a step as each format's events: those with its content, and those that end the response.
import { signatureOf } from "./requests.mjs";

const deltasOf = (text = []) => (typeof text === "string" ? (text.match(/\s*\S+|\s+/g) ?? []) : text);
const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];
const named = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

function responses({ reasoning, text, calls, usage, isCut, serial, model }) {
  const about = { id: `resp_${serial}`, object: "response", created_at: 0, model };
  const content = [named("response.created", { response: { ...about, status: "in_progress", output: [] } })];
  const output = [];
  const add = (item, empty, event, deltas) => {
    const output_index = output.push(item) - 1;
    const part = item.type === "reasoning" ? "summary_index" : "content_index";
    content.push(
      named("response.output_item.added", { output_index, item: { ...item, ...empty } }),
      deltas.map((delta) =>
        named(`response.${event}.delta`, { output_index, item_id: item.id, [part]: 0, delta }),
      ),
      named("response.output_item.done", { output_index, item }),
    );
  };
  if (reasoning.length) {
    const summary = [{ type: "summary_text", text: reasoning.join("") }];
    const item = {
      id: `rs_${serial}`,
      type: "reasoning",
      summary,
      encrypted_content: signatureOf(summary[0].text),
    };
    add(item, { summary: [] }, "reasoning_summary_text", reasoning);
  }
  if (text.length) {
    const parts = [{ type: "output_text", text: text.join(""), annotations: [] }];
    add(
      { id: `msg_${serial}`, type: "message", role: "assistant", content: parts },
      { content: [] },
      "output_text",
      text,
    );
  }
  for (const { id, name, json } of calls) {
    const item = {
      id: `fc_${id}`,
      type: "function_call",
      call_id: id,
      name,
      arguments: json,
      status: "completed",
    };
    add(item, { arguments: "" }, "function_call_arguments", halves(json));
  }
  const status = isCut ? "incomplete" : "completed";
  const response = {
    ...about,
    status,
    output,
    incomplete_details: isCut ? { reason: "max_output_tokens" } : null,
    usage: usage && {
      input_tokens: usage.input,
      input_tokens_details: { cached_tokens: usage.cachedInput },
      output_tokens: usage.output,
    },
  };
  return [content, [named(`response.${status}`, { response })]];
}

function chat({ reasoning, text, calls, usage, isCut }) {
  const event = (fields) => `data: ${JSON.stringify({ object: "chat.completion.chunk", ...fields })}\n\n`;
  const chunk = (delta, finish_reason = null) => event({ choices: [{ index: 0, delta, finish_reason }] });
  const content = [
    chunk({ role: "assistant", content: "" }),
    reasoning.map((delta) => chunk({ reasoning_content: delta })),
    text.map((delta) => chunk({ content: delta })),
    calls.flatMap(({ id, name, json }, index) => [
      chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
      ...halves(json).map((half) => chunk({ tool_calls: [{ index, function: { arguments: half } }] })),
    ]),
  ];
  const counts = usage && {
    prompt_tokens: usage.input,
    prompt_tokens_details: { cached_tokens: usage.cachedInput },
    completion_tokens: usage.output,
  };
  const reason = isCut ? "length" : calls.length ? "tool_calls" : "stop";
  return [content, [chunk({}, reason), event({ choices: [], usage: counts }), "data: [DONE]\n\n"]];
}

function messages({ reasoning, text, calls, usage, isCut, serial }) {
  const read = usage && {
    input_tokens: usage.input - usage.cachedInput,
    cache_read_input_tokens: usage.cachedInput,
  };
  const message = { id: `msg_${serial}`, type: "message", role: "assistant", content: [], usage: read };
  const content = [named("message_start", { message })];
  let index = 0;
  const add = (content_block, deltas) => {
    content.push(
      named("content_block_start", { index, content_block }),
      deltas.map((delta) => named("content_block_delta", { index, delta })),
      named("content_block_stop", { index: index++ }),
    );
  };
  if (reasoning.length) {
    add({ type: "thinking", thinking: "" }, [
      ...reasoning.map((thinking) => ({ type: "thinking_delta", thinking })),
      { type: "signature_delta", signature: signatureOf(reasoning.join("")) },
    ]);
  }
  const textDeltas = text.map((delta) => ({ type: "text_delta", text: delta }));
  if (text.length) add({ type: "text", text: "" }, textDeltas);
  for (const { id, name, json } of calls) {
    const deltas = halves(json).map((partial_json) => ({ type: "input_json_delta", partial_json }));
    add({ type: "tool_use", id, name, input: {} }, deltas);
  }
  const delta = { stop_reason: isCut ? "max_tokens" : calls.length ? "tool_use" : "end_turn" };
  const written = usage && { output_tokens: usage.output };
  return [content, [named("message_delta", { delta, usage: written }), named("message_stop")]];
}

export function renderStream({ api, model, index: serial }, step) {
  const [content, ending] = { responses, chat, messages }[api]({
    serial,
    model,
    reasoning: deltasOf(step.reasoning),
    text: deltasOf(step.text),
    calls: (step.calls ?? []).map(({ id, name, arguments: input = {} }, at) => ({
      id: id ?? `call_${serial}_${at}`,
      name,
      json: typeof input === "string" ? input : JSON.stringify(input),
    })),
    usage: step.usage === null ? null : { input: 100, cachedInput: 0, output: 10, ...step.usage },
    isCut: step.finish === "length",
  });
  return { content: content.flat().join(""), ending: ending.join("") };
}
