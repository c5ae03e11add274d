// Node loads a package unbundled and pays more for each file than for its code, while code splitting
// cuts the main entry into a chunk for each set of entries that shares a part of it.
import { basename, dirname } from "node:path";
import { build } from "esbuild";

/**
 * Takes an esbuild result with a metafile. Moves index.js and the chunks that it imports into one file,
 * and leaves re-exports in their place, so that other entries still share that code.
 */
export async function mergeMainEntry({ outputFiles, metafile }) {
  const files = new Map(outputFiles.map((file) => [basename(file.path), file]));
  const facts = new Map(Object.entries(metafile.outputs).map(([path, output]) => [basename(path), output]));
  if (!files.has("index.js")) return outputFiles;

  const merged = new Set(["index.js"]);
  for (const name of merged) {
    for (const { path, kind, external } of facts.get(name).imports) {
      if (kind === "import-statement" && !external) merged.add(basename(path));
    }
  }
  const names = [...merged];
  // Two chunks may export the same name.
  const reexports = (file, from, clause) => {
    const clauses = facts.get(file).exports.map((name) => clause(name, `${name}$${names.indexOf(file)}`));
    return `export { ${clauses.join(", ")} } from "./${from}";\n`;
  };
  const entry = names.map((file) => reexports(file, file, (name, unique) => `${name} as ${unique}`)).join("");

  const fromMemory = {
    name: "from-memory",
    setup(bundler) {
      bundler.onResolve({ filter: /./ }, ({ path }) =>
        merged.has(basename(path)) ? { path: basename(path), namespace: "chunk" } : { path, external: true },
      );
      bundler.onLoad({ filter: /./, namespace: "chunk" }, ({ path }) => ({ contents: files.get(path).text }));
    },
  };
  const result = await build({
    stdin: { contents: entry },
    outdir: dirname(files.get("index.js").path),
    entryNames: "main-[hash]",
    bundle: true,
    format: "esm",
    write: false,
    logLevel: "silent",
    plugins: [fromMemory],
  });
  const [main] = result.outputFiles;
  const stub = (file) => reexports(file, basename(main.path), (name, unique) => `${unique} as ${name}`);
  return [
    main,
    ...[...files].map(([name, file]) =>
      merged.has(name) ? { path: file.path, contents: stub(name) } : file,
    ),
  ];
}
