// Runs the tools that the scripts drive.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { root } from "./files.mjs";

/** A failure whose message says it all, so that it is printed without a stack. */
export class Failure extends Error {}

/** Runs a command to its end and fails if it does. With `capture`, returns what it printed. */
export async function run(command, args, { cwd = root, env = {}, capture = false } = {}) {
  const child = spawn(command, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: ["inherit", capture ? "pipe" : "inherit", "inherit"],
    shell: process.platform === "win32" && command === "npm",
  });
  const ended = once(child, "close").catch((error) => {
    throw new Failure(
      `Could not run ${command}: ${error.code === "ENOENT" ? "not installed" : error.message}`,
    );
  });
  const [[code, signal], output] = await Promise.all([ended, capture ? text(child.stdout) : undefined]);
  if (code !== 0) throw new Failure(`Failed (${signal ?? `exit ${code}`}): ${command} ${args.join(" ")}`);
  return output;
}

/** Runs a script that one of the root's npm packages provides, such as `typescript/bin/tsc`. */
export function runTool(script, args, options) {
  return run(process.execPath, [join(root, "node_modules", script), ...args], options);
}

/** The full path of a program on PATH, if there is one. */
export function which(name) {
  const file = process.platform === "win32" ? `${name}.exe` : name;
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, file))
    .find(isExecutable);
}

export function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function step(title) {
  console.error(`\n==> ${title}`);
}

/** Runs every `[title, work]` even if some fail, then fails with the list of those that did. */
export async function runSteps(steps) {
  const failed = [];
  for (const [title, work] of steps) {
    step(title);
    const started = performance.now();
    try {
      await work();
      console.error(`    done in ${((performance.now() - started) / 1000).toFixed(1)} s`);
    } catch (error) {
      report(error);
      failed.push(title);
    }
  }
  if (failed.length > 0) throw new Failure(`\nFailed: ${failed.join(", ")}`);
}

/** The body of a command-line script. */
export async function main(work) {
  try {
    await work();
  } catch (error) {
    report(error);
    process.exitCode = 1;
  }
}

function report(error) {
  // esbuild's errors carry `errors`, and their message already lists them.
  console.error(error instanceof Failure || error.errors ? error.message : error);
}
