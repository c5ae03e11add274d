import { instantiate } from "#glue/codex";
import { load } from "#wasm/codex";
import { describe, RipienoError } from "../error.ts";

export interface ImportedSession {
  /** The lines of a journal, for `replay`. */
  journal: string[];
  /** What was missing or left out. Files are numbered from 1, in the order given. */
  warnings: string[];
}

/** In UTF-16 units, over all files. A 32-bit wasm memory must hold the items and the journal at once. */
const MAX_LENGTH = 400_000_000;

/** Reads the rollout files of one Codex session, in any order. */
export async function importRollouts(texts: readonly string[]): Promise<ImportedSession> {
  if (!Array.isArray(texts) || texts.some((text) => typeof text !== "string")) {
    throw new RipienoError("invalid_input", "importRollouts takes a list of the files' texts, as strings.");
  }
  const length = texts.reduce((sum, text) => sum + text.length, 0);
  if (length > MAX_LENGTH) {
    throw new RipienoError(
      "invalid_input",
      "The files hold more than 400 million characters. Import fewer of them.",
    );
  }
  // An instance of its own gives its memory back when the import is over.
  const importer = new (instantiate(await load()).Importer)(length);
  try {
    for (const text of texts) importer.add(text);
    return { journal: importer.journal(), warnings: importer.warnings() };
  } catch (cause) {
    throw new RipienoError("invalid_journal", describe(cause), { cause });
  }
}

/** Whether a file's text begins like a Codex rollout, as opposed to a Ripieno journal. It loads no wasm. */
export function isRollout(text: string): boolean {
  return /^\s*\{[^{]*"type"\s*:\s*"session_meta"/.test(text);
}
