// A Worker in real workerd, with SQLite Durable Objects on disk and no network beyond loopback.
//
//   const worker = await startWorker(new URL("./worker.mjs", import.meta.url), {
//     objects: { SESSIONS: "SessionObject" },   // binding: class
//     vars: { MODEL_URL: server.baseUrl },
//   });
//   await fetch(worker.url); await worker.kill(); await worker.start(); await worker.close();
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import workerd from "workerd";

const COMPATIBILITY_DATE = "2026-12-01";

async function bundle(entry, folder) {
  const { metafile } = await build({
    entryPoints: { worker: entry instanceof URL ? fileURLToPath(entry) : entry },
    outdir: folder,
    bundle: true,
    format: "esm",
    conditions: ["workerd"],
    external: ["cloudflare:workers"],
    loader: { ".wasm": "copy" },
    nodePaths: [fileURLToPath(new URL("../node_modules", import.meta.url))],
    // The repository's tsconfig would lead `ripieno` to its source, and not to the built package.
    tsconfigRaw: "{}",
    metafile: true,
    logLevel: "silent",
  });
  return Object.keys(metafile.outputs)
    .map((path) => basename(path))
    .filter((name) => name.endsWith(".wasm"));
}

function config(wasm, { objects = {}, vars = {}, v8Flags = [] }) {
  const quote = JSON.stringify;
  const modules = wasm.map((name) => `, (name = ${quote(name)}, wasm = embed ${quote(name)})`).join("");
  const bindings = [
    ...Object.entries(objects).map(
      ([name, type]) => `(name = "${name}", durableObjectNamespace = "${type}")`,
    ),
    ...Object.entries(vars).map(([name, text]) => `(name = "${name}", text = ${quote(String(text))})`),
  ];
  const classes = Object.values(objects).map(
    (type) => `(className = "${type}", uniqueKey = "${type}", enableSql = true)`,
  );
  return `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  v8Flags = ${quote(v8Flags)},
  sockets = [(name = "http", http = (), service = "main")],
  services = [
    (name = "disk", disk = (path = "objects", writable = true)),
    (name = "internet", network = (allow = ["local"])),
    (name = "main", worker = (
      compatibilityDate = "${COMPATIBILITY_DATE}",
      modules = [(name = "worker.js", esModule = embed "worker.js")${modules}],
      bindings = [${bindings.join(", ")}],
      durableObjectNamespaces = [${classes.join(", ")}],
      durableObjectStorage = (localDisk = "disk"),
    )),
  ],
);`;
}

/**
 * Gives `{ url, pid, log, inspectorPort, kill(), start(), close() }`. `kill` is SIGKILL, and `start` comes
 * back on the same port and disk. `log` holds the lines that workerd and the Worker have printed.
 */
export async function startWorker(entry, options = {}) {
  const folder = await mkdtemp(join(tmpdir(), "ripieno-workerd-"));
  await mkdir(join(folder, "objects"));
  await writeFile(join(folder, "config.capnp"), config(await bundle(entry, folder), options));
  let child;
  let exited;
  let port = 0;

  const worker = {
    log: [],
    async start() {
      const flags = [`--socket-addr=http=127.0.0.1:${port}`, "--control-fd=3"];
      if (options.inspect) flags.push("--inspector-addr=127.0.0.1:0");
      child = spawn(workerd.default, ["serve", "config.capnp", ...flags], {
        cwd: folder,
        stdio: ["ignore", "pipe", "pipe", "pipe"],
      });
      exited = once(child, "close");
      for (const input of [child.stdout, child.stderr]) {
        createInterface({ input }).on("line", (line) => worker.log.push(line));
      }
      const ports = {};
      for await (const line of createInterface({ input: child.stdio[3] })) {
        const { event, port } = JSON.parse(line);
        ports[event] = port;
        if (!ports.listen || (options.inspect && !ports["listen-inspector"])) continue;
        child.stdio[3].resume();
        return listening(ports);
      }
      await exited;
      throw new Error(`workerd did not start:\n${worker.log.join("\n")}`);
    },
    async kill() {
      child.kill("SIGKILL");
      await exited;
    },
    async close() {
      await worker.kill();
      await rm(folder, { recursive: true, force: true });
    },
  };
  function listening(ports) {
    port = ports.listen;
    const inspectorPort = ports["listen-inspector"];
    Object.assign(worker, { url: `http://127.0.0.1:${port}`, pid: child.pid, inspectorPort });
  }
  await worker.start();
  return worker;
}
