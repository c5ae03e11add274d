// Emits the package's declaration files.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { manifest } from "./bundle.mjs";
import { cache, dist, replaceFolder, root } from "./files.mjs";
import { runTool } from "./run.mjs";

const output = join(dist, "types");
const emitted = join(cache, "types");

// Users do not install this package, so its declarations ship with ours.
const vendored = { "@standard-schema/spec": join(output, "vendor/standard-schema.d.ts") };

export async function buildTypes() {
  rmSync(emitted, { recursive: true, force: true });
  try {
    await runTool("typescript/bin/tsc", ["-p", "tsconfig.build.json"]);
  } finally {
    // tsc emits in spite of type errors, and one entry's errors should not withhold another's types.
    if (existsSync(emitted)) publish();
  }
}

/** Ships what the entry points' declarations lead to. Internal modules' may name packages that users lack. */
function publish() {
  const files = new Map();
  const add = (path, source = join(emitted, relative(output, path))) => {
    if (files.has(path) || !existsSync(source)) return;
    files.set(path, "");
    const text = readFileSync(source, "utf8").replace(
      /(from |import\(|import )"([^"]+)"/g,
      (_, keyword, specifier) => {
        return `${keyword}"${follow(specifier, path)}"`;
      },
    );
    files.set(path, text);
  };
  // Returns the specifier in the `.js` form that every module resolution mode accepts.
  const follow = (specifier, importer) => {
    const target = locate(specifier, importer);
    if (!target) return specifier;
    add(target, vendored[specifier] && join(root, "node_modules", specifier, "dist/index.d.ts"));
    const path = relative(dirname(importer), target)
      .replaceAll("\\", "/")
      .replace(/\.d\.ts$/, ".js");
    return path.startsWith(".") ? path : `./${path}`;
  };
  for (const { types } of Object.values(manifest.exports)) if (types) add(join(root, types));
  replaceFolder(
    output,
    [...files].map(([path, contents]) => ({ path, contents })),
  );
}

function locate(specifier, importer) {
  if (!specifier.startsWith(".")) return vendored[specifier];
  return join(dirname(importer), specifier.replace(/\.(tsx?|js)$/, ".d.ts"));
}
