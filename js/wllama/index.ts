import type { Wllama } from "@wllama/wllama";
import { describe, RipienoError } from "../error.ts";
import type { ModelOptions } from "../options.ts";
import { refuseUnknown } from "../shared/check-options.ts";
import { missingPeer } from "../shared/missing-peer.ts";
import { chatEndpoint } from "./endpoint.ts";
import { modelFiles } from "./files.ts";
import { DEFAULT_IN_PAGE_MODEL, type LoadProgress, type ModelSource } from "./source.ts";

export { DEFAULT_IN_PAGE_MODEL, type LoadProgress, type ModelSource };

export interface InPageOptions {
  /** Your copy of `@wllama/wllama/esm/wasm/wllama.wasm`. */
  wasmUrl: string | URL;
  /** Default `DEFAULT_IN_PAGE_MODEL`. A download is kept in the origin's private file system. */
  source?: ModelSource;
  onProgress?: (progress: LoadProgress) => void;
  /** Aborts the download or the start. */
  signal?: AbortSignal;
  /** In tokens. Default 8,192. */
  contextWindow?: number;
  /** Default 1,024. */
  maxOutputTokens?: number;
  /** Default 0. */
  temperature?: number;
  /** Your copies of `@wllama/wllama-compat`'s files, for browsers that lack JSPI or Memory64. */
  compat?: { worker: string; wasm: string };
}

export interface InPageModel {
  /** For `createSession`. Any number of sessions can share it. */
  model: ModelOptions;
  /** Frees the model's memory. Its requests fail from then on. */
  unload(): Promise<void>;
}

/** Loads a GGUF model into a worker of this page. */
export async function loadInPageModel(options: InPageOptions): Promise<InPageModel> {
  if (!options?.wasmUrl) {
    const message = "loadInPageModel needs `wasmUrl`: where you serve @wllama/wllama/esm/wasm/wllama.wasm.";
    throw new RipienoError("invalid_config", message);
  }
  refuseUnknown("loadInPageModel", options, {
    wasmUrl: true,
    source: true,
    onProgress: true,
    signal: true,
    contextWindow: true,
    maxOutputTokens: true,
    temperature: true,
    compat: true,
  });
  const { signal, contextWindow = 8192, maxOutputTokens = 1024, temperature = 0 } = options;
  const library = await import("@wllama/wllama").catch((cause: unknown) => {
    throw missingPeer("wllama", "@wllama/wllama", cause);
  });

  let engine: Wllama | undefined;
  try {
    signal?.throwIfAborted();
    const logger = { debug() {}, log() {}, warn() {}, error: console.error };
    engine = new library.Wllama({ default: String(options.wasmUrl) }, { logger, suppressNativeLog: true });
    // Its default is to load these from a CDN.
    engine.setCompat(options.compat ?? null);
    const name = await untilAborted(start(engine, options, contextWindow), signal);
    const { fetch, unload } = chatEndpoint(engine, name, temperature);
    // The address is never fetched.
    const baseUrl = "https://in-page.invalid/v1";
    return { model: { api: "chat", name, baseUrl, fetch, contextWindow, maxOutputTokens }, unload };
  } catch (cause) {
    await engine?.exit();
    if (signal?.aborted) throw new RipienoError("interrupted", "Loading the model was aborted.", { cause });
    if (cause instanceof RipienoError) throw cause;
    throw new RipienoError("model_error", `The model could not be started: ${describe(cause)}`, { cause });
  }
}

/** Resolves to the model's name. */
async function start(engine: Wllama, options: InPageOptions, contextWindow: number): Promise<string> {
  const { source = DEFAULT_IN_PAGE_MODEL, signal, onProgress } = options;
  await refuseMissingWasm(engine.getWorkerResources().wasmPath, signal);
  const { name, files } = await modelFiles(engine, source, signal, onProgress);
  const total = files.reduce((sum, file) => sum + file.size, 0);
  onProgress?.({ phase: "start", loaded: total, total });
  signal?.throwIfAborted();
  try {
    await engine.loadModel(files, { n_ctx: contextWindow, jinja: true });
  } finally {
    // An abort may have come before there was a worker to end.
    if (signal?.aborted) await engine.exit();
  }
  if (!engine.getLoadedContextInfo().n_vocab)
    throw "it is incomplete, too large, or of an unknown architecture";
  return name;
}

/** Checked first, so that a wrong path does not come to light after a long download. */
async function refuseMissingWasm(url: string, signal: AbortSignal | undefined): Promise<void> {
  const response = await fetch(url, { signal });
  await response.body?.cancel();
  if (response.ok && !response.headers.get("content-type")?.startsWith("text/html")) return;
  const message = `There is no wasm file at ${url}. Serve @wllama/wllama/esm/wasm/wllama.wasm there.`;
  throw new RipienoError("invalid_config", message);
}

/** Some of wllama's steps take no signal. */
function untilAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
