// `#file-store` on hosts with no file system.
import { RipienoError } from "../error.ts";

function unavailable(): never {
  const message = "File stores need Node, Deno or Bun. Here, use indexedDbStore or durableObjectStore.";
  throw new RipienoError("invalid_config", message);
}

export { unavailable as fileStore, unavailable as fileStores };
