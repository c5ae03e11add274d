// Writes small rollouts in the shapes that Codex 0.145 and 0.177 write.
const EPOCH = Date.UTC(2026, 0, 1);

/** A UUIDv7 made `ms` after the start. */
export function idAt(ms) {
  const hex = (EPOCH + ms).toString(16).padStart(12, "0");
  return `${hex.slice(0, 8)}-${hex.slice(8)}-7000-8000-000000000000`;
}

const item = (payload) => ({ type: "response_item", payload });
const event = (type, fields) => ({ type: "event_msg", payload: { type, ...fields } });
const message = (role, text) => item({ type: "message", role, content: [{ type: "input_text", text }] });
const json = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const usage = (input) => ({ input_tokens: input, cached_input_tokens: 0, output_tokens: 1 });

export { event, item };
export const user = (text) => message("user", text);
export const answer = (text) => message("assistant", text);
export const call = (id, name, given = {}) =>
  item({ type: "function_call", call_id: id, name, arguments: json(given) });
export const output = (id, value) => item({ type: "function_call_output", call_id: id, output: json(value) });
export const done = (error) => event("task_complete", error && { error: { message: error } });
export const start = (ms) => event("task_started", { turn_id: idAt(ms) });
export const context = (model) => ({ type: "turn_context", payload: { model } });

/** `total` is the thread's running total, by which Codex's repeats are known. */
export const count = (input, total = input) =>
  event("token_count", { info: { last_token_usage: usage(input), total_token_usage: usage(total) } });

export const usageRecord = (input, total = input) => ({
  type: "token_usage_record",
  payload: { usage: usage(input), thread_token_usage: usage(total) },
});

export const notification = (id, status) =>
  user(`<subagent_notification>\n${JSON.stringify({ agent_path: id, status })}\n</subagent_notification>`);

export function mail(kind, author, text) {
  const header = { type: "input_text", text: `Message Type: ${kind}\nSender: ${author}\nPayload:\n` };
  return item({
    type: "agent_message",
    author,
    content: [header, { type: "encrypted_content", encrypted_content: text }],
  });
}

/** The thread that began at `ms`. A number among `lines` sets the time of those after it. */
export function rollout(ms, meta, lines) {
  let now = ms;
  const written = [];
  for (const line of [{ type: "session_meta", payload: { id: idAt(ms), ...meta } }, ...lines]) {
    if (typeof line === "number") now = line;
    else
      written.push(
        JSON.stringify({ timestamp: new Date(EPOCH + now).toISOString(), ordinal: written.length, ...line }),
      );
  }
  return `${written.join("\n")}\n`;
}

export const childOf = (ms, more) => ({ session_id: idAt(0), parent_thread_id: idAt(ms), ...more });

const earlier = [
  start(1),
  context("big"),
  user("<environment_context>here</environment_context>"),
  user("Hello."),
  answer("Hi."),
  count(1000),
  done(),
];
const opening = [start(5), user("Review it.")];

/** A V2 session: a root, a fresh child `a` that gets a follow-up, and a fork `b`. */
export const v2 = {
  root: rollout(0, {}, [
    ...earlier,
    ...opening,
    10,
    call("1", "spawn_agent", {
      task_name: "a",
      message: "Do a.",
      fork_turns: "none",
      agent_type: "explorer",
    }),
    call("2", "spawn_agent", { task_name: "b", message: "Do b." }),
    call("3", "wait_agent"),
    output("1", { task_name: "/root/a" }),
    output("2", { task_name: "/root/b" }),
    50,
    output("3", { timed_out: false }),
    count(100, 1100),
    mail("FINAL_ANSWER", "/root/a", "A is fine."),
    mail("FINAL_ANSWER", "/root/b", "B is stale."),
    60,
    call("4", "followup_task", { target: "a", message: "Again." }),
    output("4", ""),
    count(100, 1200),
    80,
    mail("FINAL_ANSWER", "/root/a", "Still fine."),
    90,
    answer("Both are in."),
    count(100, 1300),
    done(),
  ]),
  a: rollout(11, childOf(0, { agent_path: "/root/a", agent_nickname: "Ada", agent_role: "explorer" }), [
    ...[start(12), context("small"), mail("NEW_TASK", "/root", "Do a.")],
    ...[20, call("5", "exec_command", { cmd: "ls" }), output("5", "private listing"), count(10)],
    ...[30, answer("A is fine."), count(10, 20), done()],
    ...[61, start(61), mail("MESSAGE", "/root", "A tip."), mail("NEW_TASK", "/root", "Again.")],
    ...[70, answer("Still fine."), count(10, 30), done()],
  ]),
  b: rollout(12, childOf(0, { agent_path: "/root/b", agent_nickname: "Bo", forked_from_id: idAt(0) }), [
    { type: "session_meta", payload: { id: idAt(0) } },
    ...earlier,
    ...opening,
    ...[13, start(13), context("big"), count(1000), mail("NEW_TASK", "/root", "Do b.")],
    // Its end is written just after its parent has read the result.
    ...[50, answer("B is stale."), count(7, 1007), 51, done()],
  ]),
};
