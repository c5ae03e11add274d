// `#wasm/<name>` in pages and Web Workers. The build fills in the path.
let compiled;

export function load() {
  compiled ??= compile(new URL("WASM_PATH", import.meta.url)).catch((error) => {
    compiled = undefined;
    throw error;
  });
  return compiled;
}

async function compile(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`could not load ${url}: HTTP ${response.status}`);
  // Streaming needs this exact type, which not every static host sends.
  const streams = response.headers.get("content-type") === "application/wasm";
  return streams ? WebAssembly.compileStreaming(response) : WebAssembly.compile(await response.arrayBuffer());
}
