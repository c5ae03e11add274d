// A deployment as a user would write it, and probes around it that look in from outside.
import { createWorker } from "ripieno/cloudflare";

/** Every wasm instance of this isolate. Setting `trap` makes its next call trap, as a panic would. */
const instances = [];
let made = 0;
const { Instance } = WebAssembly;
WebAssembly.Instance = class {
  constructor(module, imports) {
    const { exports } = new Instance(module, imports);
    const probe = { memory: new WeakRef(exports.memory), trap: false };
    instances.push(probe);
    made++;
    const chunk = (...args) => {
      if (probe.trap) throw new WebAssembly.RuntimeError("unreachable");
      return exports.chunk(...args);
    };
    this.exports = { ...exports, chunk };
  }
};

const hook = (env, path, body) =>
  env.HOOK_URL &&
  fetch(env.HOOK_URL + path, { method: "POST", body: JSON.stringify(body) }).then((reply) => reply.text());

const { worker, SessionObject } = createWorker({
  authorize: (request) => request.headers.get("authorization")?.match(/^Bearer (\w+)$/)?.[1],
  cors: ["https://app.example"],
  resumeAfterMs: 1000,
  session: ({ env }) => ({
    model: { api: "responses", name: "scripted", baseUrl: env.MODEL_URL, apiKey: "sk-test-0123456789" },
    forkTurns: "none",
    tools: {
      lookup: {
        description: "Looks a key up, with an effect.",
        execute: async ({ key }) => `${(await hook(env, "/effect", key)) ?? ""} ${"data ".repeat(400)}`,
      },
      pay: { description: "Pays.", needsApproval: true, execute: () => "paid" },
    },
  }),
  onFinish: ({ env, id, run }) => hook(env, "/finish", { id, run }),
});

let objects = [];

export class Probed extends SessionObject {
  constructor(ctx, env) {
    super(ctx, env);
    objects.push(new WeakRef(this));
    this.ctx = ctx;
    this.requests = 0;
    this.life = crypto.randomUUID();
  }

  async fetch(request) {
    if (new URL(request.url).pathname !== "/probe") {
      this.requests++;
      return super.fetch(request);
    }
    const { storage } = this.ctx;
    const tables = storage.sql.exec("SELECT name FROM sqlite_master WHERE name LIKE 'ripieno%'").toArray();
    return Response.json({
      life: this.life,
      requests: this.requests,
      alarm: await storage.getAlarm(),
      sockets: this.ctx.getWebSockets().length,
      rows: Object.fromEntries(
        tables.map(({ name }) => [name, storage.sql.exec(`SELECT count(*) AS n FROM ${name}`).one().n]),
      ),
      bytes: storage.sql.databaseSize,
    });
  }
}

async function probe([, , what, which], env) {
  if (what === "object") {
    const digest = await crypto.subtle.digest(
      "SHA-256",
      new TextEncoder().encode(JSON.stringify(["ann", which])),
    );
    return env.SESSIONS.getByName(new Uint8Array(digest).toHex()).fetch("https://object.invalid/probe");
  }
  if (what === "collect") {
    // V8's background compiler holds the closure that it is optimising, and through it one session.
    // A plain gc() leaves such a job alone, and a last-resort one drops it.
    const collect = () => gc({ type: "major", execution: "sync", flavor: "last-resort" });
    // A second pass frees what the first one's finalizers let go of.
    for (let pass = 0; pass < 2; pass++) await scheduler.wait(1).then(collect);
    return Response.json({});
  }
  if (what === "trap") instances.at(Number(which)).trap = true;
  const alive = instances.filter(({ memory }) => memory.deref());
  if (what === "memory") instances.splice(0, Infinity, ...alive);
  const wasmBytes = alive.reduce((sum, { memory }) => sum + memory.deref().buffer.byteLength, 0);
  objects = objects.filter((object) => object.deref());
  return Response.json({ instances: alive.length, wasmBytes, made, objects: objects.length });
}

export default {
  fetch(request, env) {
    const path = new URL(request.url).pathname.split("/");
    return path[1] === "probe" ? probe(path, env) : worker.fetch(request, env);
  },
};
