// The parts of a build, in order.
import { withLock } from "./files.mjs";
import { Failure, runSteps } from "./run.mjs";
import { ensurePackages, ensureRust } from "./setup.mjs";
import { buildWasm, wasmNames } from "./wasm.mjs";

/** Builds every part, or those in `only`; "wasm" stands for every wasm module. */
export async function build({ only = [], release = false, names = false } = {}) {
  // These import npm packages, which may not be installed yet.
  const parts = [
    ...wasmNames.map((name) => [`wasm:${name}`, () => buildWasm(name, { release, names })]),
    ["js", async () => (await import("./package.mjs")).buildPackage()],
    ["www", async () => (await import("./www.mjs")).buildWww()],
    ["types", async () => (await import("./types.mjs")).buildTypes()],
  ];
  const matches = (part, wanted) => part === wanted || part.startsWith(`${wanted}:`);
  const unknown = only.find((wanted) => !parts.some(([part]) => matches(part, wanted)));
  if (unknown)
    throw new Failure(`No part is named ${unknown}. Parts: ${parts.map(([part]) => part).join(", ")}`);
  const chosen = parts.filter(([part]) => only.length === 0 || only.some((wanted) => matches(part, wanted)));

  await ensurePackages();
  if (chosen.some(([part]) => matches(part, "wasm"))) await ensureRust();
  await runSteps(
    chosen.map(([part, work]) => [`Building ${part}`, () => withLock(part.replace(":", "-"), work)]),
  );
}
