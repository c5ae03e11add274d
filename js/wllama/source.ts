/** A Hugging Face repository, the address of a GGUF file, or a picked file (or all the shards of one). */
export type ModelSource = { repo: string; file?: string } | { url: string } | Blob | Blob[] | FileList;

/** IBM's Granite 4.0 350M (378 MB, Apache-2.0): small, and trained to call tools. */
export const DEFAULT_IN_PAGE_MODEL: { readonly repo: string; readonly file: string } = {
  repo: "ibm-granite/granite-4.0-350m-GGUF",
  file: "granite-4.0-350m-Q8_0.gguf",
};

export interface LoadProgress {
  /** `start` comes once, when the engine begins to read the model. */
  phase: "download" | "start";
  /** In bytes. */
  loaded: number;
  /** 0 if it is not known. */
  total: number;
}
