import { instantiate } from "#glue/search";
import { load } from "#wasm/search";
import { pacer } from "./pace.ts";
import { batches, type Tree } from "./tree.ts";

export interface Query {
  pattern: string;
  path?: string;
  glob?: string;
  ignore_case?: boolean;
}

export async function search(tree: Tree, query: Query, signal: AbortSignal): Promise<string> {
  const searching = instantiate(await load()).Search.start(query.pattern, query.ignore_case === true);
  const pace = pacer(signal);
  try {
    for (const batch of batches(tree, tree.files.step(), query.path, query.glob)) {
      if (!searching.feed(batch)) break;
      await pace();
    }
    return searching.report();
  } finally {
    searching.free();
  }
}
