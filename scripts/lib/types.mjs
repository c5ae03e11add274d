// Emits the package's declaration files.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { cache, dist, filesUnder, replaceFolder, root } from "./files.mjs";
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

function publish() {
  const own = filesUnder(emitted).map((file) => {
    const path = join(output, relative(emitted, file));
    return { path, contents: withPortableImports(readFileSync(file, "utf8"), path) };
  });
  const copies = Object.entries(vendored).map(([name, path]) => ({
    path,
    contents: readFileSync(join(root, "node_modules", name, "dist/index.d.ts")),
  }));
  replaceFolder(output, [...own, ...copies]);
}

/** Rewrites specifiers to the `.js` form that every module resolution mode accepts. */
function withPortableImports(text, path) {
  return text.replace(/(from |import\(|import )"([^"]+)"/g, (whole, keyword, specifier) => {
    if (specifier.startsWith(".")) return `${keyword}"${specifier.replace(/\.tsx?$/, ".js")}"`;
    if (!vendored[specifier]) return whole;
    const target = relative(dirname(path), vendored[specifier]).replaceAll("\\", "/");
    return `${keyword}"./${target.replace(/\.d\.ts$/, ".js")}"`;
  });
}
