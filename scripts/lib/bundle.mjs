// The esbuild settings that the package, the viewer and the site share.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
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
    external: ["cloudflare:workers", ...(host === "node" ? ["node:*"] : [])],
    plugins: [hostImports(host, wasmFolder)],
  };
}

/** Options for a bundle of just-bash, whose browser build still expects two things of Node. */
export function shellOptions() {
  const shims = { alias: { "node:zlib": shim("zlib.js") }, inject: [shim("buffer.js")] };
  return { ...bundleOptions({ host: "web" }), ...shims, minify: true };
}

function hostImports(host, wasmFolder) {
  const lastPart = (specifier) => specifier.split("/")[1];
  return {
    name: "host-imports",
    setup(bundler) {
      bundler.onResolve({ filter: /^ripieno(\/|$)/ }, ({ path }) => ({ path: entrySource(path) }));
      bundler.onResolve({ filter: /^#file-store$/ }, () => ({
        path: join(root, "js/stores", host === "node" ? "file.ts" : "file-unavailable.ts"),
      }));
      bundler.onResolve({ filter: /^#shell-thread$/ }, () => ({
        path: join(root, `js/workspace/shell/thread.${host}.ts`),
      }));
      bundler.onResolve({ filter: /^#shell-source$/ }, () => ({ path: "shell-source", namespace: "shell" }));
      bundler.onLoad({ filter: /./, namespace: "shell" }, async () => ({
        contents: await shellSource(),
        loader: "text",
      }));
      bundler.onResolve({ filter: /^#glue\// }, ({ path }) => {
        const glue = join(glueFolder(lastPart(path)), "glue.js");
        if (existsSync(glue)) return { path: glue };
        return { errors: [{ text: `build it first: node scripts/build.mjs --only wasm:${lastPart(path)}` }] };
      });
      bundler.onResolve({ filter: /^#wasm\// }, ({ path }) => ({ path: lastPart(path), namespace: "wasm" }));
      bundler.onResolve({ filter: /\.wasm$/, namespace: "wasm" }, ({ path }) => ({ path, external: true }));
      bundler.onLoad({ filter: /./, namespace: "wasm" }, ({ path }) => ({
        contents: readFileSync(shim(`load.${host}.js`), "utf8").replace(
          "WASM_PATH",
          `${wasmFolder}/${path}.wasm`,
        ),
      }));
    },
  };
}

/** The shell's worker as one script. It is started from a string, so that no bundler has to find a worker file. */
async function shellSource() {
  const { outputFiles } = await build({
    ...shellOptions(),
    entryPoints: ["js/workspace/shell/worker.ts"],
    format: "iife",
  });
  return outputFiles[0].text;
}
