// The `ripieno` crate as a registry would deliver it.
import assert from "node:assert/strict";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { LLMock } from "@copilotkit/aimock";
import { repoRoot } from "../support/browser.mjs";
import { emptyProject, manifest } from "./project.mjs";

test("a crate outside the checkout runs the native example on the packaged crate", async (t) => {
  const project = emptyProject();
  t.after(() => project.remove());
  const name = `ripieno-${manifest.version}`;
  // Building the example below is the verification.
  const packaging = [
    "package",
    "-p",
    "ripieno",
    "--allow-dirty",
    "--no-verify",
    "--target-dir",
    project.folder,
  ];
  await project.run("cargo", packaging, { cwd: repoRoot });
  await project.run("tar", ["-xzf", `package/${name}.crate`]);
  for (const licence of ["LICENSE-MIT", "LICENSE-APACHE"])
    assert.ok(existsSync(project.path(`${name}/${licence}`)));

  cpSync(join(repoRoot, "examples/native"), project.path("native"), { recursive: true });
  project.write(
    "native/Cargo.toml",
    project.read("native/Cargo.toml").replace("../../crate/core", `../${name}`),
  );

  const mock = new LLMock({ port: 0, host: "127.0.0.1" });
  const call = (tool, args) => ({ name: tool, arguments: JSON.stringify(args) });
  const outputs = ({ messages }) =>
    messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  const isChild = ({ tools }) => !tools.some((tool) => tool.function.name === "spawn_agent");
  mock.on({ predicate: () => true }, (request) => {
    const last = outputs(request).at(-1);
    if (last !== undefined) return { content: isChild(request) ? `${last} words` : `It reported ${last}` };
    if (isChild(request)) return { toolCalls: [call("count_words", { text: "Many hands make light work" })] };
    return { toolCalls: [call("spawn_agent", { message: "Count the words." }), call("wait_agent", {})] };
  });
  await mock.start();
  t.after(() => mock.stop());

  const env = { BASE_URL: `${mock.url}/v1`, CARGO_PROFILE_DEV_DEBUG: "0" };
  assert.match(
    await project.run("cargo", ["run", "--quiet"], { cwd: project.path("native"), env }),
    /It reported .*5 words/,
  );
});
