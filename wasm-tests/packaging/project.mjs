// Throwaway projects outside the checkout, with Ripieno installed as a user would install it.
import { execFile } from "node:child_process";
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { quietEnv, repoRoot } from "../support/browser.mjs";

export const manifest = JSON.parse(readFileSync(join(repoRoot, "package.json"), "utf8"));

/** The specifier of every entry point. */
export const entries = Object.keys(manifest.exports)
  .filter((key) => key !== "./package.json")
  .map((key) => `ripieno${key.slice(1)}`);

export const testTool = (path) => join(repoRoot, "wasm-tests/node_modules", path);

// A user's shell has none of the settings that npm and node:test pass down to their children.
const userEnv = Object.fromEntries(
  Object.entries(quietEnv).filter(
    ([name]) => !/^(npm_(package|lifecycle|config_local)|NODE_TEST|RIPIENO_)/.test(name),
  ),
);

export function emptyProject() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "ripieno-")));
  const path = (file) => join(folder, file);
  const project = {
    folder,
    path,
    read: (file) => readFileSync(path(file), "utf8"),
    write(file, text) {
      mkdirSync(dirname(path(file)), { recursive: true });
      writeFileSync(path(file), text);
    },
    /** Returns what the command printed, or fails with all of its output. */
    async run(command, args, { env, cwd = folder } = {}) {
      try {
        const options = { cwd, env: { ...userEnv, ...env }, maxBuffer: 1 << 26 };
        return (await promisify(execFile)(command, args, options)).stdout;
      } catch (error) {
        throw new Error(`${error.message}\n${error.stdout ?? ""}`);
      }
    },
    /** Stands in for installing a package that the tests already have. */
    link(name, from = testTool(name)) {
      mkdirSync(dirname(path(`node_modules/${name}`)), { recursive: true });
      symlinkSync(from, path(`node_modules/${name}`));
    },
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
  project.write("package.json", JSON.stringify({ name: "consumer", private: true, type: "module" }));
  cpSync(new URL("fixtures", import.meta.url), folder, { recursive: true });
  return project;
}

/** Packs the current build and installs the tarball, with no network and no install scripts. */
export async function tarballProject() {
  const project = emptyProject();
  const packing = ["pack", "--json", "--pack-destination", project.folder];
  const [{ filename }] = JSON.parse(
    await project.run("npm", packing, { cwd: repoRoot, env: { RIPIENO_SKIP_PREPARE: "1" } }),
  );
  const tarball = project.path(filename);
  await project.run("npm", ["install", "--offline", "--ignore-scripts", "--no-audit", tarball]);
  return { ...project, tarball };
}

/** What fixtures/fan-out.js returns when all is well. */
export const fanOutResult = {
  text: "Ada: 3 letters, Grace: 5 letters, Barbara: 7 letters",
  children: ["/root/ada", "/root/grace", "/root/barbara"],
  nicknames: 3,
};

/** The same for fixtures/other-entries.js. */
export const otherEntriesResult = {
  role: "Reviews code.",
  foundThenSorted: ["names.txt:1:grace", "ada\ngrace"],
  refusal: "invalid_journal",
};
