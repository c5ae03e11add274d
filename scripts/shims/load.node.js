// `#wasm/<name>` in Node, Deno and Bun. The build fills in the path.
let compiled;

export async function load() {
  // Importing node:fs as an ES module also loads its promise and stream halves, which slows a cold start.
  const fs = process.getBuiltinModule?.("node:fs") ?? (await import("node:fs"));
  compiled ??= new WebAssembly.Module(fs.readFileSync(new URL("WASM_PATH", import.meta.url)));
  return compiled;
}
