import assert from "node:assert/strict";
import { test } from "node:test";
import { api, play } from "./harness.mjs";

const { captioner, firstLesson, lessons, lessonText, parseLesson } = api;
const lessonCalled = (id) => structuredClone(lessons.find((lesson) => lesson.id === id));

/** The least time for which a caption stays up. */
const READING_MS = 1400;

const teachings = {
  "agent-loop"({ of, text }) {
    assert.deepEqual(
      of("tool_finished").map(({ item }) => item.failed === true),
      [true, false, false],
    );
    const sizes = of("request_started").map(({ estimate }) => estimate);
    assert.ok(sizes.every((size, index) => index === 0 || size > sizes[index - 1]));
    assert.match(text, /SHIPPING_CENTS = 490/);
  },

  "parallel-review"({ journal, events, of, text }) {
    const atFirstSearch = journal.at(of("tool_started").find(({ tool }) => tool === "search").seq);
    assert.equal(atFirstSearch.agents.filter(({ holdsSlot }) => holdsSlot).length, 3);
    for (const found of [
      "3 risky lines",
      "eval(coupon.formula)",
      "2 skipped tests",
      "3 open notes",
      "refunds twice",
    ]) {
      assert.ok(text.includes(found), found);
    }
    assert.ok(!journal.transcript("/root").some(({ name }) => name === "search"));
    const seconds = (events.at(-1).time - events[0].time) / 1000;
    assert.ok(seconds > 8 && seconds < 13, `${seconds} virtual seconds`);
  },

  "context-rot"({ agent }) {
    const [solo, team, reader] = ["/root/solo", "/root/team", "/root/team/web"].map(agent);
    assert.equal(solo.status.completed.split("\n").length, 3);
    assert.deepEqual(team.status, solo.status);
    assert.ok(solo.contextTokens > 4 * team.contextTokens);
    assert.ok(solo.contextTokens > 2 * reader.contextTokens);
  },

  limits({ journal, events, of, text }) {
    assert.deepEqual(
      of("spawn_refused").map(({ agent, reason }) => [agent, reason]),
      [
        ["/root", "threads"],
        ["/root/cart", "depth"],
      ],
    );
    const busy = events.map(({ seq }) => journal.at(seq).agents.filter(({ holdsSlot }) => holdsSlot).length);
    assert.equal(Math.max(...busy), 2);
    assert.deepEqual(text.match(/\d+/g), ["12", "5", "7"]);
  },

  nicknames({ of, text }) {
    const names = of("agent_spawned").map(({ nickname }) => nickname);
    assert.deepEqual(names.slice(0, 3).sort(), ["Euclid", "Hypatia", "Noether"]);
    assert.ok(names.slice(3).every((name) => name.endsWith(" the 2nd")));
    assert.equal(new Set(names).size, 5);
    assert.ok(names.every((name) => text.includes(name)));
  },

  "fork-turns"({ agent }) {
    assert.deepEqual(
      ["everything", "recent", "nothing"].map((name) => agent(`/root/${name}`).status.completed),
      [
        "- the party is on Friday.\n- the budget is 400 euros.",
        "- the budget is 400 euros.",
        "I know nothing about a party.",
      ],
    );
  },

  messages({ journal, of }) {
    const [first, second] = of("run_finished");
    const scout = journal.at(first.seq).agents[1];
    assert.deepEqual([scout.activity, scout.queued], ["idle", 1]);
    assert.equal(of("agent_spawned").length, 1);
    assert.doesNotMatch(first.text, /FIXME/);
    assert.match(second.text, /FIXME: a second call/);
  },

  roles({ agent, of, workspace }) {
    assert.deepEqual([agent("/root/audit").model, agent("/root/work").model], ["scripted-small", "scripted"]);
    assert.equal(of("tool_finished", "/root/audit")[0].item.failed, true);
    assert.doesNotMatch(agent("/root/audit").status.completed, /My file tools:.*write_file/);
    assert.equal(workspace.read("NOTES.md"), "Written by /root/work.\n");
  },

  approvals({ of, text, workspace }) {
    assert.deepEqual(
      of("approval_requested").map(({ tool }) => tool),
      ["edit_file"],
    );
    assert.match(workspace.diff(), /^\+const ADMIN_PASSWORD = process\.env\.ADMIN_PASSWORD;$/m);
    assert.match(text, /process\.env/);
  },

  "failure-lab"({ of, sessions, text }) {
    assert.deepEqual(
      of("retrying")
        .map(({ agent }) => agent)
        .slice(0, 2),
      ["/root/cut", "/root/limited"],
    );
    assert.ok(of("retrying", "/root/limited")[0].delayMs >= 3000);
    assert.equal(sessions, 2);
    assert.equal(of("tool_started").filter(({ tool }) => tool === "search").length, 3);
    assert.match(text, /cut \| 2 lines.*limited \| 6 lines.*stuck \| interrupted.*survivor \| 3 lines/s);
  },
};

for (const lesson of lessons) {
  test(`${lesson.id} shows what it teaches, and each caption in its turn`, async (t) => {
    assert.deepEqual(parseLesson(lessonText(lesson)), lesson);
    const played = await play(t, lesson);
    teachings[lesson.id](played);

    const captions = played.events.map(captioner(lesson)).filter(Boolean);
    const events = captions.map(({ seq }) => played.events[seq - 1]);
    const written = lesson.captions.map(({ text }, index) =>
      text.replace("{nickname}", played.agent(events[index]?.agent)?.nickname),
    );
    assert.deepEqual(
      captions.map(({ text }) => text),
      written,
    );
    for (const [index, caption] of captions.slice(0, -1).entries()) {
      const shown = events[index + 1].time - events[index].time;
      assert.ok(shown >= READING_MS, `"${caption.text}" is up for ${shown} ms`);
    }
  });
}

test("the first screen's answer follows the project's files", async (t) => {
  const lesson = structuredClone(firstLesson);
  lesson.workspace.files = { "test/cart.test.js": "", "src/new.js": "// TODO: added by a student" };
  const { text } = await play(t, lesson, { speed: Infinity });
  assert.match(text, /0 skipped tests.*4 open notes.*added by a student/s);
});

test("a denied edit changes nothing, and the answer shows that", async (t) => {
  const { text, workspace } = await play(t, lessonCalled("approvals"), { decision: "denied" });
  assert.equal(workspace.diff(), "");
  assert.match(text, /admin123/);
});

test("an abort also drops the actions that are still to come", async (t) => {
  const controller = new AbortController();
  const seen = [];
  const onEvent = ({ type, agent }) => {
    seen.push(type);
    if (type === "request_started" && agent === "/root/stuck") controller.abort();
  };
  await assert.rejects(play(t, lessonCalled("failure-lab"), { signal: controller.signal, onEvent }), {
    code: "interrupted",
  });
  assert.equal(seen.filter((type) => type === "run_started").length, 1);
});

test("an action that cannot be performed ends the lesson with its reason", async (t) => {
  const lesson = lessonCalled("failure-lab");
  lesson.actions[0].to = "/root/nobody";
  await assert.rejects(play(t, lesson), { code: "not_found", message: /\/root\/nobody/ });
});

test("a mistake in an edited lesson is named with its place", () => {
  const edited = (change) => JSON.stringify({ ...firstLesson, ...change });
  const on = { type: "run_started" };
  const cases = [
    ['{ "id": "a", }', /not valid JSON/],
    [edited({ prompt: " " }), /lesson\.prompt must be a string that is not empty/],
    [edited({ script: undefined }), /lesson needs `script`/],
    [edited({ script: { "/root": [{ call: [] }] } }), /script\["\/root"\]\[0\] has the unknown key `call`/],
    [
      edited({ options: { model: { baseUrl: "/elsewhere" } } }),
      /lesson\.options has the unknown key `model`/,
    ],
    [
      edited({ captions: [{ on: { type: "spawned" }, text: "a" }] }),
      /captions\[0\]\.on\.type must be one of .*agent_spawned/,
    ],
    [edited({ actions: [{ on, say: "a", crash: {} }] }), /actions\[0\] needs exactly one of/],
    [
      edited({ workspace: { files: { a: [{ line: "a", times: 1e9 }] } } }),
      /files\["a"\]\[0\]\.times must be a whole number/,
    ],
  ];
  for (const [text, message] of cases)
    assert.throws(() => parseLesson(text), { code: "invalid_config", message });
  assert.deepEqual(parseLesson(`\uFEFF${lessonText(firstLesson).replaceAll("\n", "\r\n")}`), firstLesson);
});
