// npm start: builds the site and serves it on localhost. PORT picks the port.
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { build } from "./lib/build.mjs";
import { root } from "./lib/files.mjs";
import { Failure, main } from "./lib/run.mjs";

const defaultPort = 8173;

await main(async () => {
  await build({ only: ["wasm", "www"] });
  const { default: sirv } = await import("sirv");
  const server = createServer(sirv(join(root, "site"), { dev: true }));
  const listen = (port) => once(server.listen(port, "127.0.0.1"), "listening");
  await listen(Number(process.env.PORT || defaultPort)).catch((error) => {
    if (process.env.PORT) throw new Failure(`Cannot serve on PORT=${process.env.PORT}: ${error.message}`);
    return listen(0);
  });
  console.log(`\nRipieno is at http://localhost:${server.address().port}/ (Ctrl-C stops it)`);
});
