// Sets up and serves a small real model: granite-4.0-350m on llama.cpp, kept in .cache/model.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, openSync, renameSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cache, root } from "../../scripts/lib/files.mjs";
import { Failure, run, step, which } from "../../scripts/lib/run.mjs";

const folder = join(cache, "model");
const name = "granite-4.0-350m";

/** The path of llama-server: the LLAMA_SERVER setting, or else conda-forge's build. */
export async function ensureLlamaServer() {
  if (process.env.LLAMA_SERVER) return process.env.LLAMA_SERVER;
  const prefix = join(folder, "llama");
  const server = join(prefix, "bin/llama-server");
  if (existsSync(server)) return server;
  const conda = ["micromamba", "mamba", "conda"].find(which);
  if (!conda)
    throw new Failure("Install micromamba, or set LLAMA_SERVER to the path of llama.cpp's llama-server.");
  step("Installing llama.cpp from conda-forge");
  await run(conda, ["create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "llama.cpp=9222=cpu*"]);
  return server;
}

/** The path of the model file, downloaded and converted on first use. */
export async function ensureModel() {
  const gguf = join(folder, `${name}.gguf`);
  if (existsSync(gguf)) return gguf;
  if (!which("python3")) throw new Failure("Install Python 3, which downloads and converts the model.");
  step(`Downloading ${name} (700 MB) and converting it`);
  const work = join(folder, "work");
  const tool = (program) => join(work, "venv/bin", program);
  const weights = join(work, name);
  const env = {
    HF_HUB_DISABLE_TELEMETRY: "1",
    HF_HUB_DISABLE_UPDATE_CHECK: "1",
    PIP_DISABLE_PIP_VERSION_CHECK: "1",
  };
  const files = ["config.json", "tokenizer.json", "chat_template.jinja", "model.safetensors"];
  await run("python3", ["-m", "venv", join(work, "venv")]);
  await run(tool("pip"), ["install", "-q", "huggingface_hub", "gguf", "safetensors", "ml_dtypes"], { env });
  await run(tool("hf"), ["download", `ibm-granite/${name}`, ...files, "--local-dir", weights], { env });
  await run(tool("python"), [join(root, "wasm-tests/model/to_gguf.py"), weights, join(work, "model.gguf")]);
  renameSync(join(work, "model.gguf"), gguf);
  rmSync(work, { recursive: true });
  return gguf;
}

/** Starts llama-server on loopback and waits until it has loaded the model. */
export async function serveModel(server, gguf) {
  const port = await freePort();
  const logPath = join(cache, "llama-server.log");
  const log = openSync(logPath, "w");
  // Three slots keep the prompt caches of a root and two children. One thread leaves a core to the browser.
  const sizes = ["-np", "3", "-c", "24576", "-t", process.env.LLAMA_THREADS ?? "1"];
  const args = ["-m", gguf, "--host", "127.0.0.1", "--port", `${port}`, "--jinja", "--temp", "0", ...sizes];
  // On a CPU, these make generation twice as fast.
  const attention = ["-fa", "off", "-ctk", "f32", "-ctv", "f32"];
  const child = spawn(server, [...args, ...attention], { stdio: ["ignore", log, log] });
  await once(child, "spawn");
  const exited = once(child, "exit");
  const origin = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${origin}/health`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || child.signalCode)
      throw new Failure(`llama-server did not start. See ${logPath}`);
    await sleep(250);
  }
  return {
    url: `${origin}/v1`,
    async close() {
      child.kill();
      await exited;
    },
  };
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}
