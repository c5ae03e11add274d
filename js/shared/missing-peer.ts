import { describe, RipienoError } from "../error.ts";

/** The error for an optional peer dependency whose import failed. */
export function missingPeer(entry: string, library: string, cause: unknown): RipienoError {
  const message = `ripieno/${entry} needs ${library}: run \`npm install ${library}\`. (${describe(cause)})`;
  return new RipienoError("invalid_config", message, { cause });
}
