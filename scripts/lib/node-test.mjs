// Finds and runs node:test files.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { root } from "./files.mjs";
import { Failure } from "./run.mjs";

/** The files below `folder` that end in `suffix` and, given filters, have one of them in their path. */
export function findTests(folder, suffix, filters = []) {
  const walk = (parent) =>
    readdirSync(join(root, parent), { withFileTypes: true }).flatMap((entry) => {
      const path = `${parent}/${entry.name}`;
      if (entry.isDirectory()) return entry.name === "node_modules" ? [] : walk(path);
      return path.endsWith(suffix) ? [path] : [];
    });
  const files = walk(folder).filter(
    (path) => filters.length === 0 || filters.some((part) => path.includes(part)),
  );
  if (files.length === 0) throw new Failure(`No ${folder}/**/*${suffix} file matches: ${filters.join(" ")}`);
  return files;
}

/** Runs test files in a process group of their own, so that no server outlives a failed test. */
export async function nodeTest(files, { env = {}, concurrency = 2, minutes = 5 } = {}) {
  const flags = [
    "--test-reporter=spec",
    `--test-concurrency=${concurrency}`,
    `--test-timeout=${minutes * 60_000}`,
  ];
  const grouped = process.platform !== "win32";
  const child = spawn(process.execPath, ["--test", ...flags, ...files], {
    cwd: root,
    env: { ...process.env, ...env },
    stdio: ["ignore", "inherit", "inherit"],
    detached: grouped,
  });
  const endGroup = () => {
    try {
      process.kill(grouped ? -child.pid : child.pid, "SIGKILL");
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  };
  // The group does not hear the terminal's signals, so pass them on and then die of them as usual.
  const interrupt = (signal) => {
    endGroup();
    process.kill(process.pid, signal);
  };
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
  for (const signal of signals) process.once(signal, interrupt);
  const [code] = await once(child, "exit");
  for (const signal of signals) process.off(signal, interrupt);
  endGroup();
  if (code !== 0) throw new Failure("Some tests failed.");
}
