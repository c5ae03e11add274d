// Serves a rendered script over loopback HTTP.
import { once } from "node:events";
import { createServer } from "node:http";
import { chunksOf, headers, route } from "./transport.mjs";

export async function mockServer(script, stats, { chunk }) {
  const server = createServer(async (request, response) => {
    try {
      const next = chunksOf(
        script,
        route(script, Buffer.concat(await request.toArray()), stats).events,
        chunk,
      );
      response.writeHead(200, headers);
      for (let bytes = next(); bytes; bytes = next()) response.write(bytes);
      response.end();
    } catch (error) {
      response.writeHead(400).end(error.message);
    }
  });
  server.keepAliveTimeout = 120_000;
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  return {
    baseURL: `http://127.0.0.1:${server.address().port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}
