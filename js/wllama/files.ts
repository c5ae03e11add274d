// From a source to the GGUF files that it means.
import type { Wllama } from "@wllama/wllama";
import { describe, RipienoError } from "../error.ts";
import type { LoadProgress, ModelSource } from "./source.ts";

export async function modelFiles(
  engine: Wllama,
  source: ModelSource,
  signal: AbortSignal | undefined,
  onProgress: ((progress: LoadProgress) => void) | undefined,
): Promise<{ name: string; files: Blob[] }> {
  if (typeof source !== "object" || source === null) {
    throw new RipienoError("invalid_config", "`source` must be { repo, file }, { url } or a picked file.");
  }
  if (!("repo" in source || "url" in source)) {
    const files = source instanceof Blob ? [source] : Array.from(source);
    const label = files[0] instanceof File ? files[0].name : "model";
    await refuseOtherFormats(files, label);
    return { name: modelName(label), files };
  }

  const label = "url" in source ? source.url.replace(/\?.*/, "") : (source.file ?? source.repo);
  try {
    const model = await engine.modelManager.getModelOrDownload(await locate(source), {
      signal,
      progressCallback: ({ loaded, total }) => onProgress?.({ phase: "download", loaded, total }),
    });
    const files = await model.open();
    // A sign-in page that was kept would stand in for the model for good.
    await refuseOtherFormats(files, label).catch(async (error: unknown) => {
      await model.remove();
      throw error;
    });
    return { name: modelName(label), files };
  } catch (cause) {
    if (cause instanceof RipienoError) throw cause;
    throw new RipienoError("unavailable", `${label} could not be downloaded: ${describe(cause)}`, { cause });
  }
}

async function locate(source: { repo: string; file?: string } | { url: string }): Promise<{ url: string }> {
  if ("url" in source) {
    // What the address bar shows on Hugging Face is the file's page.
    return {
      url: source.url.trim().replace(/^(https:\/\/huggingface\.co\/[^/]+\/[^/]+)\/blob\//, "$1/resolve/"),
    };
  }
  const repo = source.repo.trim();
  // wllama would list the repository even so, and a kept model must load offline.
  if (source.file) return { url: `https://huggingface.co/${repo}/resolve/main/${source.file.trim()}` };
  return (await import("@wllama/wllama")).getHFModelSource({ repo });
}

async function refuseOtherFormats(files: Blob[], label: string): Promise<void> {
  if (files.length === 0) throw new RipienoError("invalid_input", "No model file was picked.");
  for (const file of files) {
    if ((await file.slice(0, 4).text()) === "GGUF") continue;
    throw new RipienoError(
      "invalid_input",
      `${label} is not a GGUF model. Choose a file that ends in .gguf.`,
    );
  }
}

function modelName(label: string): string {
  return label.replace(/^.*\//, "").replace(/(-\d{5}-of-\d{5})?\.gguf$/i, "");
}
