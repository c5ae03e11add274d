// The public types, as a user's compiler sees them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { filesUnder } from "../../scripts/lib/files.mjs";
import { repoRoot } from "../support/browser.mjs";
import { entries, tarballProject } from "./project.mjs";

let project;
before(async () => {
  project = await tarballProject();
  project.link("zod");
  // `ripieno/otel` takes this peer's TracerProvider.
  project.link("@opentelemetry/api");
});
after(() => project.remove());

/** Checks a file and, with no skipLibCheck, every declaration that it leads to. */
function compile(file, options) {
  const compilerOptions = { strict: true, noEmit: true, target: "es2022", types: [], ...options };
  project.write("tsconfig.json", JSON.stringify({ compilerOptions, files: [file] }));
  return project.run(process.execPath, [join(repoRoot, "node_modules/typescript/bin/tsc")]);
}

for (const module of ["nodenext", "preserve"]) {
  test(`every entry point's types compile without our development packages, under module ${module}`, async () => {
    project.write("all.ts", entries.map((entry, i) => `export * as entry${i} from "${entry}";`).join("\n"));
    await compile("all.ts", { module });
  });
}

test("a tool's arguments and a run's output are inferred from zod", async () => {
  await compile("inference.ts", { module: "nodenext", skipLibCheck: true });
});

test("the public types have no `any`", () => {
  const files = filesUnder(project.path("node_modules/ripieno/dist/types"));
  assert.ok(files.length >= entries.length);
  for (const file of files) {
    const code = readFileSync(file, "utf8").replace(/\/\*.*?\*\/|\/\/[^\n]*|"[^"\n]*"/gs, "");
    // A property may have that name.
    assert.doesNotMatch(code, /\bany\b(?!\??:)/, file);
  }
});
