// js/generated/types.ts: the TypeScript view of the core's public types.
import { join } from "node:path";
import { root } from "./files.mjs";
import { run } from "./run.mjs";

export const generatedPath = join(root, "js/generated/types.ts");

export function generateTypes() {
  return run("cargo", ["run", "-q", "-p", "ripieno", "--features", "typescript", "--example", "typescript"], {
    capture: true,
  });
}
