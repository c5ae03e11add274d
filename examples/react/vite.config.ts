import { fileURLToPath } from "node:url";
import { toNodeListener } from "ripieno/server";
import { defineConfig } from "vite";
import { model, proxy } from "./server/proxy.ts";

export default defineConfig({
  define: { MODEL: JSON.stringify(model) },
  plugins: [
    {
      name: "model-proxy",
      configureServer(server) {
        server.middlewares.use("/api/model", toNodeListener(proxy));
      },
    },
  ],
  // Needed only because this example links to the checkout. An installed package is served as it is.
  server: { fs: { allow: [".", fileURLToPath(new URL("..", import.meta.resolve("ripieno")))] } },
});
