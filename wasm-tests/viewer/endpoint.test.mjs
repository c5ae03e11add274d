import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { gate } from "../support/model-server.mjs";
import {
  agent,
  agentLabels,
  agents,
  button,
  connectTo,
  finalAnswer,
  NETWORK_NOISE,
  promptBox,
  saved,
  send,
  spawn,
  useModel,
  useSite,
  wait,
} from "./harness.mjs";

const visit = useSite();
const PROMPT = "Have three sub-agents read one file each.";
const FILES = ["cart", "login", "orders"];

for (const api of ["chat", "responses"]) {
  test(`three children stream at once, and only their results reach the root (${api})`, async (t) => {
    const streaming = gate();
    const fileOf = (request) => /Read src\/(\w+)\.js/.exec(request.userText)?.[1];
    const server = await useModel(t, (request) => {
      const file = fileOf(request);
      if (file && request.turn === 0)
        return { calls: [{ name: "read_file", arguments: { path: `src/${file}.js` } }] };
      if (file) return { text: `${file} has ${request.last.text.length} characters`, gate: streaming };
      if (request.turn === 0)
        return { calls: [...FILES.map((name) => spawn(name, `Read src/${name}.js.`)), wait] };
      return `Together: ${request.last.text.match(/\w+ has \d+ characters/g).join(", ")}.`;
    });
    const page = await visit(t, "", { viewport: { width: 1920, height: 1080 } });
    await connectTo(page, server.baseUrl, { api });
    await send(page, PROMPT);

    // No stream has ended, and each child's words are already on the page.
    await agent(page, "/root/orders").click({ modifiers: ["Shift"] });
    for (const file of FILES) await page.getByText(new RegExp(`^${file} has \\d+ characters$`)).waitFor();
    assert.equal(await agents(page, /, Working,/).count(), 3);
    const nicknames = (await agentLabels(page)).slice(1).map((label) => label.split(",")[0]);
    assert.equal(new Set(nicknames).size, 3);
    streaming.open();

    await agent(page, "/root").click();
    const answer = await finalAnswer(page).innerText();
    const fromRoot = server.requests.filter((request) => !fileOf(request));
    assert.equal(fromRoot.length, 2);
    for (const file of FILES) {
      const output = server.requests.findLast((request) => fileOf(request) === file).last.text;
      assert.match(output, /export/);
      assert.ok(answer.includes(`${file} has ${output.length} characters`), answer);
      const seen = fromRoot.flatMap((request) => request.items.map((item) => item.text ?? "")).join("\n");
      for (const words of output.match(/\w[\w ]{14,}/g))
        assert.ok(!seen.includes(words), `the root saw "${words}"`);
    }
    assert.deepEqual(server.rejected, []);
  });
}

async function listen(t, handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { server, baseUrl: `http://127.0.0.1:${server.address().port}/v1` };
}

const failures = {
  "a wrong path": [/404.*URL/is, async (t) => `${(await useModel(t, () => "Hello.")).url}/nope`],
  "an address where nothing listens": [
    /127\.0\.0\.1.*could not be reached.*URL.*not running/is,
    async (t) => {
      const { server, baseUrl } = await listen(t);
      await once(server.close(), "close");
      return baseUrl;
    },
  ],
  "a wrong key": [
    /401.*key/is,
    async (t) => (await useModel(t, () => ({ status: 401, message: "No." }))).baseUrl,
  ],
  "a CORS refusal": [/CORS/, async (t) => (await listen(t, (_, response) => response.end())).baseUrl],
  "a server that dies mid-stream": [
    /broke mid-stream/,
    async (t) => (await useModel(t, () => ({ text: "Half an ans", cut: "reset" }))).baseUrl,
  ],
};

test("a failure names its cause and leaves the prompt in its box", { concurrency: true }, async (t) => {
  const cases = Object.entries(failures).map(([name, [cause, start]]) =>
    t.test(name, async (t) => {
      const page = await visit(t, "", { allowed: NETWORK_NOISE });
      await connectTo(page, await start(t), { key: "sk-wrong-key-0123456789" });
      await send(page, PROMPT);
      const message = await page.getByRole("alert").innerText();

      assert.match(message, cause);
      assert.doesNotMatch(message, /sk-wrong/);
      assert.equal(await promptBox(page).inputValue(), PROMPT);
      assert.equal(await finalAnswer(page).count(), 0);
    }),
  );
  await Promise.all(cases);
});

test("with the key mended, the kept prompt is sent again and the model reads it once", async (t) => {
  const server = await useModel(t, ({ headers }) =>
    headers.authorization === "Bearer right" ? "Hello." : { status: 401 },
  );
  const page = await visit(t, "", { allowed: NETWORK_NOISE });
  await connectTo(page, server.baseUrl, { key: "wrong" });
  await send(page, PROMPT);
  await page.getByRole("alert").waitFor();
  await connectTo(page, server.baseUrl, { key: " right " });
  await send(page);
  await finalAnswer(page).waitFor();
  assert.deepEqual(
    server.requests.at(-1).items.map((item) => item.text),
    [PROMPT],
  );
});

test("a key is stored only on request, and is in no link or export", async (t) => {
  const key = "sk-secret-0123456789";
  const server = await useModel(t, () => "Hello.");
  const page = await visit(t);
  const kept = async () =>
    JSON.stringify([
      await page.context().storageState({ indexedDB: true }),
      await page.evaluate(() => ({ ...sessionStorage })),
      page.url(),
    ]);
  await connectTo(page, server.baseUrl, { key });
  await send(page, "Hi.");
  await finalAnswer(page).waitFor();
  assert.equal(server.requests[0].headers.authorization, `Bearer ${key}`);
  assert.match(await kept(), /Hello\./);
  for (const text of [
    await kept(),
    await saved(page, "Save as a file"),
    await saved(page, "Export as HTML"),
  ]) {
    assert.ok(!text.includes(key));
  }

  await connectTo(page, server.baseUrl, { key, keep: true });
  await page.reload();
  await button(page, "Settings").click();
  assert.equal(await page.getByLabel("API key").inputValue(), key);
  await page.getByLabel("Provider").selectOption("groq");
  assert.equal(
    await page.getByLabel("API key").inputValue(),
    "",
    "one provider's key is not offered to another",
  );
});
