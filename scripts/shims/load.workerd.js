// `#wasm/<name>` in workerd, which refuses to compile bytes at run time. The build fills in the path.
import compiled from "WASM_PATH";

export async function load() {
  return compiled;
}
