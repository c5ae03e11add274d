// Turns wasm-bindgen's no-modules script, which has one global instance, into a module whose
// `instantiate` makes a new instance on each call.
import { Failure } from "./run.mjs";

/** Encodes straight into the module's memory, first on the guess that the text is ASCII. */
const passString = `    function passStringToWasm0(text, malloc, realloc) {
        const room = (start, size) => getUint8ArrayMemory0().subarray(start, start + size);
        let pointer = malloc(text.length, 1) >>> 0;
        let { read, written } = cachedTextEncoder.encodeInto(text, room(pointer, text.length));
        if (read < text.length) {
            const size = written + (text.length - read) * 3;
            pointer = realloc(pointer, text.length, size, 1) >>> 0;
            written += cachedTextEncoder.encodeInto(text.slice(read), room(pointer + written, size - written)).written;
            pointer = realloc(pointer, size, written, 1) >>> 0;
        }
        WASM_VECTOR_LEN = written;
        return pointer;
    }
`;

export function wrapGlue(script) {
  const body = edit(script, [
    [/^let wasm_bindgen = \(function\(exports\) \{\n/, ""],
    // The asynchronous loader is ours, and a bundler cannot drop functions nested in another.
    [/^ {4}let script_src;\n.*?^ {4}\}\n/ms, ""],
    [/^ {4}async function __wbg_\w+\(.*?^ {4}\}\n/gms, ""],
    [/^ {4}function initSync\(.*?^ {4}\}\n/ms, ""],
    // One call is faster than a loop over the characters, which a host would also have to optimise first.
    [/^ {4}function passStringToWasm0\(.*?^ {4}\}\n/ms, passString],
    // Every host has `encodeInto`.
    [/^ {4}if \(!\('encodeInto' in.*?^ {4}\}\n/ms, ""],
    [/^ {4}return Object\.assign\(__wbg_init,.*/ms, ""],
  ]);
  return `export function instantiate(module, host) {
    const exports = {};
${body.replace(/\b(__wbg_\w+)_[0-9a-f]{16}\b/g, "$1")}
    exports.memory = __wbg_finalize_init(new WebAssembly.Instance(module, __wbg_get_imports()), module).memory;
    return exports;
}
`;
}

export function wrapGlueTypes(declarations) {
  const exported = edit(declarations, [[/^declare namespace wasm_bindgen \{\n(.*?)^\}\n.*/ms, "$1"]]);
  return `${exported}
export type Exports = Omit<typeof import("./glue.js"), "instantiate"> & { memory: WebAssembly.Memory };

/** Makes a new instance. Rust imports declared with \`js_namespace = host\` resolve to \`host\`. */
export function instantiate(module: WebAssembly.Module, host?: object): Exports;
`;
}

function edit(text, edits) {
  return edits.reduce((current, [pattern, replacement]) => {
    const edited = current.replace(pattern, replacement);
    if (edited === current) throw new Failure(`wasm-bindgen's output no longer matches ${pattern}`);
    return edited;
  }, text);
}
