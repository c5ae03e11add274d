import type { Api } from "ripieno";
import { createModelProxy } from "ripieno/server";
import { scriptedUpstream } from "./scripted.ts";

const { MODEL, API = "responses", API_KEY, BASE_URL } = process.env;
if (!MODEL && (API_KEY || BASE_URL)) throw new Error("Set MODEL as well, or unset API_KEY and BASE_URL.");

const upstream = MODEL ? { api: API as Api, baseUrl: BASE_URL, apiKey: API_KEY } : scriptedUpstream;

/** All that the page is told. */
export const model = { api: upstream.api, name: MODEL || "scripted" };

export const proxy = createModelProxy({
  upstream,
  models: [model.name],
  // Enough on localhost, where it keeps other sites from spending the key. In public, check a sign-in.
  authorize: (request) => request.headers.get("sec-fetch-site") === "same-origin" && "you",
});
