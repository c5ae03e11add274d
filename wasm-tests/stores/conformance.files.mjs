// Runs the suite on files under a folder, in whichever runtime starts it.
import process from "node:process";
import { fileStores } from "ripieno/stores";
import { cases, listsItsStores } from "./conformance.mjs";

const folder = process.argv[2];
for (const [index, run] of Object.values(cases).entries()) await run(fileStores(`${folder}/${index}`).open);
await listsItsStores(fileStores(`${folder}/set`));
console.log(`passed ${Object.keys(cases).length}`);
