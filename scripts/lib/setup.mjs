// Installs what a fresh machine lacks. Imports no npm package, since it runs before there are any.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { findChromium } from "./chromium.mjs";
import { cache, root } from "./files.mjs";
import { Failure, run, step, which } from "./run.mjs";
import { wasmTarget } from "./wasm.mjs";

/** Runs `npm ci` in a folder unless its dependencies are there at the locked versions. */
export async function ensurePackages(folder = ".") {
  const cwd = join(root, folder);
  const read = (file) => JSON.parse(readFileSync(join(cwd, file), "utf8"));
  const current = Object.entries(read("package-lock.json").packages).every(
    ([path, { version, optional }]) =>
      optional ||
      !path.startsWith("node_modules/") ||
      (existsSync(join(cwd, path, "package.json")) &&
        (!version || read(`${path}/package.json`).version === version)),
  );
  if (current) return;
  step(`Installing npm packages in ${folder}`);
  // Only the test runtimes need install scripts. Ours would start a second build.
  const scripts = folder === "." ? ["--ignore-scripts"] : [];
  await run("npm", ["ci", "--include=dev", "--no-dry-run", ...scripts], {
    cwd,
    env: { RIPIENO_SKIP_PREPARE: "1" },
  });
}

export async function ensureRust() {
  if (!which("cargo"))
    throw new Failure("Rust is missing. Install it from https://rustup.rs and run this again.");
  if (process.platform !== "win32" && !which("cc")) {
    throw new Failure(
      "Rust needs a C linker. Install your system's build tools (on Debian, build-essential).",
    );
  }
  const libraries = await run("rustc", ["--print", "target-libdir", "--target", wasmTarget], {
    capture: true,
  });
  if (existsSync(libraries.trim())) return;
  if (!which("rustup"))
    throw new Failure(`Rust's ${wasmTarget} target is missing, and so is rustup, which installs it.`);
  step(`Installing Rust's ${wasmTarget} target`);
  await run("rustup", ["target", "add", wasmTarget]);
}

/** The packages of wasm-tests/ and a browser. */
export async function ensureTestTools() {
  await ensurePackages("wasm-tests");
  const { chromium } = createRequire(join(root, "wasm-tests/package.json"))("playwright-core");
  if (findChromium(chromium)) return;
  for (const install of browserInstallers()) {
    step("Installing Chromium");
    await install().catch((error) => console.error(error.message));
    if (findChromium(chromium)) return;
  }
  throw new Failure(
    "Chromium is missing and could not be installed. Install it, or set CHROMIUM to its path.",
  );
}

/** The system's package if we may install one, and then Playwright's download, which needs no rights. */
function browserInstallers() {
  const apt = async () => {
    await run("apt-get", ["update", "-qq"]);
    await run("apt-get", ["install", "-y", "-qq", "chromium"], {
      env: { DEBIAN_FRONTEND: "noninteractive" },
    });
  };
  const cli = join(root, "wasm-tests/node_modules/playwright-core/cli.js");
  const download = () => run(process.execPath, [cli, "install", "--no-shell", "chromium"]);
  return process.getuid?.() === 0 && which("apt-get") ? [apt, download] : [download];
}

/** The path of a wasm-bindgen-test-runner that matches the wasm-bindgen in Cargo.lock. */
export async function ensureTestRunner() {
  const program = "wasm-bindgen-test-runner";
  const [, version] = readFileSync(join(root, "Cargo.lock"), "utf8").match(
    /name = "wasm-bindgen-shared"\s+version = "(.+)"/,
  );
  const prefix = join(cache, `wasm-bindgen-${version}`);
  const runner = join(prefix, "bin", program + (process.platform === "win32" ? ".exe" : ""));
  if (existsSync(runner)) return runner;
  const onPath = which(program);
  if (onPath && (await run(onPath, ["--version"], { capture: true })).trim().endsWith(` ${version}`))
    return onPath;
  step(`Installing ${program} ${version}`);
  // Unoptimised and without TLS, it compiles in a quarter of the time.
  const cheaply = ["--debug", "--no-default-features", "--bin", program];
  await run("cargo", ["install", `wasm-bindgen-cli@${version}`, "--locked", "--root", prefix, ...cheaply], {
    env: { CARGO_PROFILE_DEV_DEBUG: "0" },
  });
  return runner;
}
