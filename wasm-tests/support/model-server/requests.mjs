// Reads a request of any format into one shape, and throws on what real providers reject.

function demand(condition, message) {
  if (!condition) throw new Error(message);
}

const blocksOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const isImage = (block) => block.type.includes("image");

function said(type, content, more) {
  const blocks = blocksOf(content);
  const texts = blocks.filter((block) => "text" in block).map((block) => block.text);
  return { type, text: texts.join("\n"), images: blocks.filter(isImage).length, ...more };
}

function call(id, name, input) {
  demand(/^[\w-]{1,64}$/.test(name), `invalid tool name ${name}`);
  demand(input?.constructor === Object, `the arguments of ${id} are not an object`);
  return { type: "call", id, name, arguments: input };
}

function readResponses({ input, instructions = "", tools = [], store }) {
  const items = input.map((item, at) => {
    if (item.type === "function_call") return call(item.call_id, item.name, JSON.parse(item.arguments));
    if (item.type === "function_call_output") return said("output", item.output, { id: item.call_id });
    if (item.type !== "reasoning") return said(item.role, item.content);
    const next = input[at + 1];
    demand(store !== false || item.encrypted_content, `item ${item.id} not found: items are not stored`);
    demand(
      next?.role === "assistant" || ["function_call", "reasoning"].includes(next?.type),
      `reasoning item ${item.id} was provided without its required following item`,
    );
    return said("reasoning", item.summary, { state: item.encrypted_content });
  });
  return { instructions, tools: tools.map((tool) => tool.name), items };
}

function readChat({ messages, tools = [] }) {
  const [system, rest] = messages[0]?.role === "system" ? [messages[0], messages.slice(1)] : [{}, messages];
  const items = rest.flatMap((message, at) => {
    demand(message.role === "tool" || message.role !== rest[at - 1]?.role, "roles must alternate");
    if (message.role === "tool") return said("output", message.content, { id: message.tool_call_id });
    if (message.role === "user") return said("user", message.content);
    demand(message.role === "assistant", `unexpected role ${message.role}`);
    demand(message.content || message.tool_calls?.length, "an assistant message needs content or tool_calls");
    return [
      ...(message.reasoning_content ? [said("reasoning", message.reasoning_content)] : []),
      ...(message.content ? [said("assistant", message.content)] : []),
      ...(message.tool_calls ?? []).map(({ id, function: { name, arguments: text } }) => {
        demand(id.length <= 40, `the call id ${id} is too long`);
        return call(id, name, JSON.parse(text));
      }),
    ];
  });
  return { instructions: system.content ?? "", tools: tools.map((tool) => tool.function.name), items };
}

function readMessages({ messages, system = "", tools = [], max_tokens }) {
  demand(Number.isInteger(max_tokens), "max_tokens is required");
  demand(messages.at(-1)?.role === "user", "the conversation must end with a user message");
  const ids = new Set();
  const items = messages.flatMap(({ role, content }, at) => {
    demand(role === (at % 2 ? "assistant" : "user"), "roles must alternate, starting with the user");
    demand(content.length > 0, "a message must not be empty");
    return blocksOf(content).map((block) => {
      if (block.type === "tool_result") return said("output", block.content, { id: block.tool_use_id });
      if (block.type === "thinking") {
        demand(block.signature === signatureOf(block.thinking), "invalid signature in thinking block");
        return said("reasoning", block.thinking, { state: block.signature });
      }
      if (block.type === "tool_use") {
        demand(
          /^[\w-]+$/.test(block.id) && !ids.has(block.id),
          `tool_use id ${block.id} is invalid or repeated`,
        );
        ids.add(block.id);
        return call(block.id, block.name, block.input);
      }
      demand(isImage(block) || block.text.trim(), "text blocks must not be blank");
      return said(role, [block]);
    });
  });
  return { instructions: said("system", system).text, tools: tools.map((tool) => tool.name), items };
}

/** What this server signs reasoning with, so that it can tell when it comes back changed. */
export const signatureOf = (reasoning) => `signed-${Buffer.from(reasoning).toString("base64")}`;

/** Checks that each call has one output before anything else is said, and counts the responses. */
function countTurns(items) {
  const open = new Set();
  let turns = 0;
  let wasModel = false;
  for (const item of items) {
    const isModel = item.type !== "user" && item.type !== "output";
    if (item.type === "output") demand(open.delete(item.id), `no call found for the output ${item.id}`);
    else if (!isModel || !wasModel) demand(open.size === 0, `no output found for the call ${[...open]}`);
    if (item.type === "call") {
      demand(item.id && !open.has(item.id), `the call id "${item.id}" is empty or repeated`);
      open.add(item.id);
    }
    if (isModel && !wasModel) turns++;
    wasModel = isModel;
  }
  demand(open.size === 0, `no output found for the call ${[...open]}`);
  return turns;
}

export function readRequest(api, body) {
  demand(typeof body.model === "string" && body.stream === true, "model and stream: true are required");
  demand(body.tools?.length !== 0, "tools must not be an empty list");
  const { instructions, tools, items } = { responses: readResponses, chat: readChat, messages: readMessages }[
    api
  ](body);
  demand(items.length > 0, "the transcript is empty");
  demand(new Set(tools).size === tools.length, "tool names must be unique");
  const userText = items.flatMap((item) => (item.type === "user" ? item.text : [])).join("\n");
  return {
    body,
    model: body.model,
    instructions,
    tools,
    items,
    last: items.at(-1),
    turn: countTurns(items),
    userText,
  };
}
