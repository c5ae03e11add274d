// Loading, with the real wllama in Chromium. A real model runs in wasm-tests/model/in-page.check.mjs.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { openWllamaPage } from "./wllama-page.mjs";

const downloads = [];
let tab;

before(async () => {
  tab = await openWllamaPage((request, response) => {
    if (request.method === "GET" && request.url.endsWith(".gguf")) downloads.push(request.url);
    if (request.url === "/sign-in.gguf") return response.end("<!doctype html><title>Sign in</title>");
    if (request.url !== "/endless.gguf") return false;
    response.writeHead(200, { "content-length": 1e6 });
    if (request.method === "HEAD") response.end();
    else response.write("GGUF".padEnd(4096));
    return true;
  });
});
after(() => tab.close());

/** How loading fails. `picked` is the text of a picked file. */
function failure(options, { picked, abortOnProgress } = {}) {
  const load = async ([options, picked, abortOnProgress]) => {
    const { loadInPageModel } = await import("/web/wllama.js");
    const controller = new AbortController();
    const progress = [];
    const error = await loadInPageModel({
      wasmUrl: "/wllama.wasm",
      ...(picked !== undefined && { source: new File([picked], "picked.gguf") }),
      signal: controller.signal,
      onProgress(step) {
        progress.push(step);
        if (abortOnProgress) controller.abort();
      },
      ...options,
    }).catch((error) => error);
    return { said: `${error.code}: ${error.message}`, progress };
  };
  return tab.page.evaluate(load, [options, picked, abortOnProgress]);
}

test("a download reports its progress, and can be aborted", async () => {
  const { said, progress } = await failure({ source: { url: "/endless.gguf" } }, { abortOnProgress: true });
  assert.match(said, /^interrupted/);
  assert.deepEqual(progress, [{ phase: "download", loaded: 4096, total: 1e6 }]);
});

test("a wrong wasmUrl is named before anything is downloaded", async () => {
  for (const wasmUrl of ["/missing.wasm", "/"]) {
    const { said } = await failure({ wasmUrl, source: { url: "/unreached.gguf" } });
    assert.match(said, /^invalid_config: There is no wasm file at/);
  }
  assert.equal(downloads.includes("/unreached.gguf"), false);
});

test("a missing file is named, and a page in a model's place is refused and not kept", async () => {
  assert.match(
    (await failure({ source: { url: "/missing.gguf" } })).said,
    /^unavailable: .*missing\.gguf.*404/,
  );
  for (const _ of [1, 2]) {
    assert.match((await failure({ source: { url: "/sign-in.gguf" } })).said, /^invalid_input: .*not a GGUF/);
  }
  assert.equal(downloads.filter((url) => url === "/sign-in.gguf").length, 2);
});

test("a picked file that is empty, of another format or damaged gets a message", async () => {
  for (const picked of ["", "PK zip"]) {
    assert.match((await failure({}, { picked })).said, /^invalid_input: picked\.gguf is not a GGUF/);
  }
  const { said, progress } = await failure({}, { picked: "GGUF".padEnd(200, "\0") });
  assert.match(said, /^model_error: The model could not be started: .*incomplete/);
  assert.deepEqual(progress, [{ phase: "start", loaded: 200, total: 200 }]);
  assert.deepEqual(tab.outside, []);
});

test("the default model, and the address of its page, both lead to the file on Hugging Face", async () => {
  const hub = (part) =>
    `https://huggingface.co/ibm-granite/granite-4.0-350m-GGUF/${part}/main/granite-4.0-350m-Q8_0.gguf`;
  for (const options of [{}, { source: { url: hub("blob") } }]) {
    // The page's requests to other hosts are noted and never sent.
    assert.match((await failure(options)).said, /^unavailable: .*could not be downloaded/);
    assert.deepEqual(tab.outside.splice(0), [hub("resolve")]);
  }
});
