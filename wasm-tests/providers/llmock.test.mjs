// PyPI's llmock injects faults, times our attempts and grades them. It is installed into .cache/ on first use.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { APIS } from "../support/model-server.mjs";
import { open } from "./support.mjs";

const venv = fileURLToPath(new URL("../../.cache/llmock", import.meta.url));

/** Why llmock cannot run here, if it cannot. */
function install() {
  if (existsSync(`${venv}/bin/llmock`)) return false;
  try {
    const options = { stdio: "pipe", timeout: 90_000 };
    execFileSync("python3", ["-m", "venv", venv], options);
    execFileSync(`${venv}/bin/pip`, ["install", "--disable-pip-version-check", "llmock==0.2.2"], options);
    return false;
  } catch (error) {
    return `llmock needs python3 and PyPI: ${error.message.split("\n")[0]}`;
  }
}

const fail = (status, more) => ({ type: "fail", status, ...more });
const fault = (kind, more) => ({ type: "stream_fault", kind, after_chunks: 3, ...more });
const ANSWER = "One two three four five six seven eight.";

/** Each scenario's faults, how many attempts it should take, and whether the last one succeeds. */
const SCENARIOS = {
  "waits as long as Retry-After says": [[fail(429, { retry_after: 0.3, times: 2 })], 3, true],
  "backs off when there is no Retry-After": [[fail(500), fail(502), fail(500)], 4, true],
  "gives up on an outage": [[fail(503, { retry_after: 0.1, times: null })], 4, false],
  "does not retry a bad key": [[fail(401)], 1, false],
  "does not retry a bad request": [[fail(400)], 1, false],
  "retries a dropped connection": [[fault("disconnect")], 2, true],
  "retries a stream that ends early": [[fault("truncate")], 2, true],
  "retries a corrupted stream": [[fault("malformed")], 2, true],
  "times out a stalled stream": [[fault("stall", { stall_seconds: 20 })], 2, true, 1000],
};

describe("llmock's verdict", { skip: install() }, () => {
  let server;
  let url;
  before(async () => {
    // llmock counts a retry only if the stream before it was cut off, so it must still be sending when we hang up.
    const pace = ["--stream-chunk-delay-ms", "25"];
    server = spawn(`${venv}/bin/llmock`, ["serve", "--host", "127.0.0.1", "--port", "0", ...pace], {
      stdio: ["ignore", "ignore", "pipe"],
    });
    for await (const line of createInterface(server.stderr)) {
      url = line.match(/http:\/\/127\.0\.0\.1:[1-9]\d*/)?.[0];
      if (url) break;
    }
    assert.ok(url, "llmock did not start");
    server.stderr.resume();
  });
  after(() => server.kill("SIGKILL") && once(server, "exit"));
  const control = async (path, body) =>
    (await fetch(`${url}/_llmock/${path}`, body && { method: "POST", body: JSON.stringify(body) })).json();

  for (const api of APIS) {
    for (const [name, [faults, attempts, succeeds, idleTimeoutMs = 60_000]] of Object.entries(SCENARIOS)) {
      test(`${api}: ${name}`, async (t) => {
        await control("reset", {});
        await control("scenario", { behaviors: [...faults, { type: "reply", text: ANSWER, times: null }] });
        const session = await open(t, {
          model: {
            api,
            name: "scripted",
            baseUrl: `${url}${api === "messages" ? "/anthropic" : ""}/v1`,
            apiKey: "test",
          },
          agentTools: false,
          retry: { maxAttempts: 4, baseDelayMs: 60, idleTimeoutMs },
        });
        const outcome = await session.run("Count.").then(
          ({ text }) => text,
          ({ code }) => code,
        );
        assert.equal(outcome, succeeds ? ANSWER : "model_error");
        const verdict = await control("verdict");
        assert.deepEqual([verdict.findings, verdict.attempts], [[], attempts]);
      });
    }
  }
});
