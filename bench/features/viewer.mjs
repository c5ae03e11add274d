// The viewer in Chromium: download size, frames while 200 agents stream, and scrubbing a long run.
// Usage: npm run build && node bench/features/viewer.mjs [size] [frames] [scrub] [--records=50000] [--agents=300]
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { createSession, replay } from "../../dist/node/index.js";
import { scriptedModel } from "../../dist/node/testing.js";
import { launchBrowser, openPage, serveStatic, siteDir } from "../../wasm-tests/support/browser.mjs";

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { records: { type: "string", default: "50000" }, agents: { type: "string", default: "300" } },
});
const STREAMING_AGENTS = 200;
const DELTAS_EACH = 400;
const SCRUB_AGENTS = Number(values.agents);
const SCRUBS = 100;
const SCRIPT_EVENTS = new Set([
  "FunctionCall",
  "RunMicrotasks",
  "EvaluateScript",
  "TimerFire",
  "FireAnimationFrame",
]);

const spawns = (count) => [
  ...Array.from({ length: count }, (_, index) => ({
    name: "spawn_agent",
    arguments: { task_name: `job_${index}`, message: `Look into part ${index}.` },
  })),
  { name: "wait_agent" },
];
const words = (count) =>
  Array.from({ length: count }, (_, n) => (n % 40 === 39 ? "**end**.\n\n" : `word${n}`)).join(" ");

function spread(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (share) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(1);
  return `median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms, worst ${at(1)} ms`;
}

async function size(page, url) {
  const sizes = [];
  page.on("response", (response) => sizes.push(response.body().then((body) => gzipSync(body).length)));
  const total = async () =>
    `${((await Promise.all(sizes)).reduce((a, b) => a + b) / 1000).toFixed(0)} KB gzipped`;
  await page.goto(`${url}?speed=40`, { waitUntil: "networkidle" });
  console.log(`First screen: ${await total()} in ${sizes.length} files`);
  await page.getByRole("button", { name: "Send" }).click();
  await page.getByRole("region", { name: "Final answer" }).waitFor();
  console.log(`With its lesson played: ${await total()}`);
}

/** Script time between one frame and the next, from Chromium's trace. It includes the engine and the scripted model. */
async function frames(page, url) {
  const lesson = {
    id: "bench",
    title: "Benchmark",
    summary: "",
    prompt: "Go.",
    options: { limits: { maxThreads: STREAMING_AGENTS } },
    pace: { deltaMs: 33 },
    script: {
      "/root": [{ calls: spawns(STREAMING_AGENTS), deltaMs: 0 }, "Done."],
      "/root/*": [words(DELTAS_EACH)],
    },
    captions: [],
  };
  await page.goto(url);
  await page.getByRole("tab", { name: "Script", exact: true }).click();
  await page.getByLabel("The lesson").fill(JSON.stringify(lesson));
  await browser.startTracing(page, { categories: ["devtools.timeline", "v8.execute"] });
  await page.getByRole("button", { name: "Run this script" }).click();
  await page.evaluate(async () => {
    const frame = async () => {
      await new Promise(requestAnimationFrame);
      console.timeStamp("frame");
    };
    while (!document.querySelector(".node.is-waiting")) await frame();
    while (!document.querySelector(".final")) await frame();
  });
  const { traceEvents } = JSON.parse(await browser.stopTracing());
  const isFrame = (event) => event.name === "TimeStamp" && event.args.data.message === "frame";
  const { pid, tid } = traceEvents.find(isFrame);
  const events = traceEvents
    .filter((event) => event.pid === pid && event.tid === tid)
    .sort((a, b) => a.ts - b.ts || b.dur - a.dur);
  const perFrame = [];
  let busyUntil = 0;
  for (const event of events) {
    if (isFrame(event)) perFrame.push({ wall: 0, cpu: 0, at: event.ts });
    if (!SCRIPT_EVENTS.has(event.name) || !event.dur || event.ts < busyUntil || perFrame.length === 0)
      continue;
    busyUntil = event.ts + event.dur;
    perFrame.at(-1).wall += event.dur / 1000;
    perFrame.at(-1).cpu += (event.tdur ?? event.dur) / 1000;
  }
  const seconds = (perFrame.at(-1).at - perFrame[0].at) / 1e6;
  console.log(
    `${STREAMING_AGENTS} agents streaming ${Math.round((STREAMING_AGENTS * DELTAS_EACH) / seconds)} deltas a second in all: ${perFrame.length} frames in ${seconds.toFixed(1)} s`,
  );
  for (const clock of ["wall", "cpu"]) {
    const times = perFrame.map((frame) => frame[clock]);
    const share = (100 * times.filter((ms) => ms < 16).length) / times.length;
    console.log(`  script per frame (${clock}): ${spread(times)}; ${share.toFixed(1)}% under 16 ms`);
  }
}

async function longRun(records) {
  // Each step of a child is four events.
  const steps = Math.ceil(records / SCRUB_AGENTS / 4);
  const step = { text: words(12), calls: [{ name: "lookup", arguments: { key: "{{name}}" } }] };
  const script = {
    "/root": [{ calls: spawns(SCRUB_AGENTS) }, "Done."],
    "/root/*": [...Array(steps).fill(step), words(60)],
  };
  const session = await createSession({
    model: scriptedModel(script, { record: false }),
    tools: { lookup: { description: "Looks up.", parameters: { type: "object" }, execute: () => words(30) } },
    limits: {
      maxThreads: 32,
      onFull: "queue",
      maxSpawns: SCRUB_AGENTS,
      maxRequests: records,
      maxSessionBytes: 1e9,
    },
  });
  await session.run("Go.");
  const lines = [...session.journal()];
  await session.close();
  return lines;
}

/** From moving the slider to the end of the frame that shows the new state, layout and paint included. */
async function scrub(page, url) {
  const lines = await longRun(Number(values.records));
  const { lastSeq } = await replay(lines);
  const buffer = Buffer.from(lines.join("\n"));
  await page.goto(url);
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    page.getByRole("button", { name: "Open" }).click(),
  ]);
  await chooser.setFiles({ name: "long.jsonl", mimeType: "text/plain", buffer });
  const opening = performance.now();
  await page.locator(".final").waitFor({ timeout: 300_000 });
  const opened = `${(buffer.length / 1e6).toFixed(1)} MB, opened in ${((performance.now() - opening) / 1000).toFixed(1)} s`;
  console.log(`A run of ${lastSeq} events on ${lines.length} lines, ${SCRUB_AGENTS} sub-agents (${opened})`);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const cpuMs = async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "TaskDuration").value;
  };
  const times = { wall: [], cpu: [] };
  for (let index = 1; index <= SCRUBS; index++) {
    const before = await cpuMs();
    // The golden ratio jumps far, both ways, and evenly over the run.
    times.wall.push(await page.evaluate(jump, Math.floor(((index * 0.618034) % 1) * lastSeq)));
    times.cpu.push((await cpuMs()) - before);
  }
  console.log(`  ${SCRUBS} jumps, to the end of the frame (wall): ${spread(times.wall)}`);
  console.log(`  the main thread's work for each, later frames included (cpu): ${spread(times.cpu)}`);
}

async function jump(seq) {
  const slider = document.querySelector("[aria-label=Position]");
  await new Promise(requestAnimationFrame);
  const start = performance.now();
  slider.value = seq;
  slider.dispatchEvent(new Event("input", { bubbles: true }));
  await scheduler.postTask(() => {}, { priority: "user-blocking" });
  const taken = performance.now() - start;
  if (!slider.ariaValueText.startsWith(`Event ${seq} `))
    throw new Error(`event ${seq} was not shown in that frame`);
  await new Promise((settled) => setTimeout(settled, 100));
  return taken;
}

const parts = { size, frames, scrub };
const browser = await launchBrowser();
const site = await serveStatic(siteDir);
console.log(`Chromium ${browser.version()}, no GPU, 1280 × 800, ${cpus().length} × ${cpus()[0].model}`);
try {
  for (const name of positionals.length > 0 ? positionals : Object.keys(parts)) {
    const { page, errors, close } = await openPage(browser, undefined, {
      viewport: { width: 1280, height: 800 },
    });
    await parts[name](page, site.url);
    await close();
    if (errors.length > 0) throw new Error(errors.join("\n"));
  }
} finally {
  await browser.close();
  await site.close();
}
