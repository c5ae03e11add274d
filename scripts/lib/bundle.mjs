// The esbuild settings that the package, the viewer and the site share.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./files.mjs";
import { glueFolder } from "./wasm.mjs";

export const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

const shim = (file) => join(root, "scripts/shims", file);

/** The source of `ripieno` or `ripieno/<entry>`. */
export function entrySource(specifier) {
  if (specifier === "ripieno/viewer") return join(root, "www/element.tsx");
  return join(root, "js", specifier.slice("ripieno/".length), "index.ts");
}

/**
 * Options for a bundle that runs on `host` ("web", "node" or "workerd"). `wasmFolder` leads from
 * the bundle's files to the .wasm files.
 */
export function bundleOptions({ host, wasmFolder }) {
  return {
    absWorkingDir: root,
    bundle: true,
    format: "esm",
    platform: "browser",
    target: "es2022",
    write: false,
    logLevel: "silent",
    jsx: "automatic",
    jsxImportSource: "preact",
    alias: host === "node" ? {} : { "node:zlib": shim("zlib.js") },
    external: ["cloudflare:workers", ...(host === "node" ? ["node:*"] : [])],
    plugins: [hostImports(host, wasmFolder)],
  };
}

function hostImports(host, wasmFolder) {
  const lastPart = (specifier) => specifier.split("/")[1];
  return {
    name: "host-imports",
    setup(build) {
      build.onResolve({ filter: /^ripieno(\/|$)/ }, ({ path }) => ({ path: entrySource(path) }));
      build.onResolve({ filter: /^#file-store$/ }, () => ({
        path: join(root, "js/stores", host === "node" ? "file.ts" : "file-unavailable.ts"),
      }));
      build.onResolve({ filter: /^#glue\// }, ({ path }) => {
        const glue = join(glueFolder(lastPart(path)), "glue.js");
        if (existsSync(glue)) return { path: glue };
        return { errors: [{ text: `build it first: node scripts/build.mjs --only wasm:${lastPart(path)}` }] };
      });
      build.onResolve({ filter: /^#wasm\// }, ({ path }) => ({ path: lastPart(path), namespace: "wasm" }));
      build.onResolve({ filter: /\.wasm$/, namespace: "wasm" }, ({ path }) => ({ path, external: true }));
      build.onLoad({ filter: /./, namespace: "wasm" }, ({ path }) => ({
        contents: readFileSync(shim(`load.${host}.js`), "utf8").replace(
          "WASM_PATH",
          `${wasmFolder}/${path}.wasm`,
        ),
      }));
    },
  };
}
