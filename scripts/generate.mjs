// npm run generate: rewrites js/generated/types.ts from the Rust types.
import { writeIfChanged } from "./lib/files.mjs";
import { generatedPath, generateTypes } from "./lib/generated.mjs";
import { main } from "./lib/run.mjs";

await main(async () => writeIfChanged(generatedPath, await generateTypes()));
