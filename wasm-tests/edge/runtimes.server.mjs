// The handler on Node's, Deno's or Bun's own server. Prints its port.
import process from "node:process";
import { createHandler, toNodeListener } from "ripieno/server";
import { fileStores } from "ripieno/stores";

const [folder, baseUrl, wanted] = process.argv.slice(2);
const handler = createHandler({
  authorize: () => "ann",
  stores: fileStores(folder),
  session: () => ({ model: { api: "responses", name: "scripted", baseUrl } }),
});
await handler.recover();

const [hostname, port] = ["127.0.0.1", Number(wanted)];
if (globalThis.Deno) Deno.serve({ hostname, port, onListen: ({ port }) => console.log(`${port}`) }, handler);
else if (globalThis.Bun) console.log(`${Bun.serve({ hostname, port, idleTimeout: 0, fetch: handler }).port}`);
else {
  const server = (await import("node:http")).createServer(toNodeListener(handler));
  server.listen(port, hostname, () => console.log(`${server.address().port}`));
}
