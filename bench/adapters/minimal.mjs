// The least JS that does the job. No validation, retries, cancellation or limits.
import { createParser } from "eventsource-parser";
import { bodyFor } from "../lib/wire.mjs";

export async function run({ baseURL, fetch, messages, inherit, lookup, onDelta }) {
  async function agent(sub, input) {
    for (;;) {
      const response = await fetch(`${baseURL}/responses`, { method: "POST", body: bodyFor(sub, input) });
      let output;
      const parser = createParser({
        onEvent({ data }) {
          const event = JSON.parse(data);
          if (event.type === "response.output_text.delta") onDelta(event.delta);
          else if (event.type === "response.completed") output = event.response.output;
        },
      });
      const reader = response.body.getReader();
      const decoder = new TextDecoder();
      for (let next = await reader.read(); !next.done; next = await reader.read())
        parser.feed(decoder.decode(next.value, { stream: true }));
      const calls = output.filter((item) => item.type === "function_call");
      if (!calls.length) return output.at(-1).content[0].text;
      const results = await Promise.all(
        calls.map(async ({ name, call_id, arguments: json }) => {
          const args = JSON.parse(json);
          const output = await (name === "task"
            ? agent(true, [...(inherit ? input : []), { role: "user", content: args.description }])
            : lookup(args.key));
          return { type: "function_call_output", call_id, output };
        }),
      );
      input.push(...output, ...results);
    }
  }
  return agent(false, [...messages]);
}
