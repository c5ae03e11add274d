/** Compiles the wasm module on the first call and keeps it. A failure is not kept. */
export function load(): Promise<WebAssembly.Module>;
