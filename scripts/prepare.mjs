// npm runs this before it packs or publishes, and when it installs Ripieno from a git URL.
import { build } from "./lib/build.mjs";
import { main } from "./lib/run.mjs";

if (!process.env.RIPIENO_SKIP_PREPARE) await main(() => build({ release: true }));
