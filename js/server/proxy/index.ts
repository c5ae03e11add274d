import { RipienoError } from "../../error.ts";
import type { Api } from "../../generated/types.ts";
import type { Asked } from "../../options.ts";
import { COUNT, checkOptions, FUNCTION, type Rule, TEXT } from "../../shared/check-options.ts";
import { isObject, MAX_BODY_BYTES, readBody, readText } from "../http/body.ts";
import { AUTHORIZE, type Caller, GATE_RULES, type GateOptions, throughGate } from "../http/gate.ts";
import { Refusal, report, UNBUFFERED } from "../http/replies.ts";
import { vetRequest } from "./vet-request.ts";

export interface Upstream {
  api: Api;
  /** Ends before `/responses`, `/chat/completions` or `/messages`. By default, the format's own vendor. */
  baseUrl?: string | undefined;
  apiKey?: Asked<string | undefined>;
  headers?: Asked<Record<string, string>>;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface ProxyOptions extends GateOptions {
  authorize(request: Request): Caller | Promise<Caller>;
  upstream: Upstream;
  /** The model names that a page may use. */
  models: string[];
  /** The service tiers that a page may ask for. None by default. */
  serviceTiers?: string[];
  /** The cap on one response. A request that asks for more, or names none, gets this. Default 16,384. */
  maxOutputTokens?: number;
}

const PATHS: Record<Api, string> = {
  responses: "/responses",
  chat: "/chat/completions",
  messages: "/messages",
};
const PASSED_HEADERS = ["content-type", "retry-after", "retry-after-ms", "x-should-retry"];
const MAX_ERROR_BYTES = 1 << 16;
/** A shorter value, such as a version in a header, is no secret, and hiding it would garble a message. */
const MIN_SECRET_LENGTH = 8;

const isNames = (value: unknown): boolean =>
  Array.isArray(value) && value.every((name) => typeof name === "string");
const askedFor = (words: string, test: (value: unknown) => boolean): Rule => [
  `${words}, or a function that gives it`,
  (value) => typeof value === "function" || test(value),
];

function check(options: ProxyOptions): void {
  checkOptions(
    "createModelProxy",
    options,
    {
      ...AUTHORIZE,
      upstream: ["an object", isObject],
      models: [
        "a list of the model names that a page may use",
        (value: string[]) => isNames(value) && value.length > 0,
      ],
    },
    { ...GATE_RULES, serviceTiers: ["a list of names", isNames], maxOutputTokens: COUNT },
  );
  checkOptions(
    "createModelProxy's upstream",
    options.upstream,
    { api: ['"responses", "chat" or "messages"', (value: string) => Object.hasOwn(PATHS, value)] },
    {
      baseUrl: TEXT,
      apiKey: askedFor("a string", (value) => typeof value === "string"),
      headers: askedFor("an object", isObject),
      fetch: FUNCTION,
    },
  );
}

function endpoint({ api, baseUrl }: Upstream): URL {
  const given = (
    baseUrl ?? (api === "messages" ? "https://api.anthropic.com" : "https://api.openai.com")
  ).trim();
  if (!/^https?:\/\//i.test(given) || !URL.canParse(given)) {
    throw new RipienoError(
      "invalid_config",
      "createModelProxy's upstream: `baseUrl` must be an http or https URL.",
    );
  }
  const url = new URL(given);
  const path =
    url.pathname.replace(/\/+$/, "") || (/^api\.(openai|anthropic)\.com$/.test(url.host) ? "/v1" : "");
  url.pathname = path.endsWith(PATHS[api]) ? path : path + PATHS[api];
  return url;
}

const ask = async <T>(value: Asked<T>): Promise<T> =>
  typeof value === "function" ? (value as () => T)() : value;

/** The provider's refusal, which the page needs in order to retry or compact, less anything secret. */
async function relayFailure(response: Response, headers: Headers, secrets: string[]): Promise<Response> {
  let text = (await readText(response, MAX_ERROR_BYTES).catch(() => "")) ?? "";
  for (const secret of secrets)
    if (secret.length >= MIN_SECRET_LENGTH) text = text.replaceAll(secret, "[hidden]");
  // These quote part of the key, and a redirect would take the key to wherever it points.
  if (response.status < 400 || response.status === 401 || response.status === 403) {
    report(`The model proxy's upstream answered ${response.status}: ${text}`);
    throw new Refusal(
      424,
      "model_error",
      `The provider answered the proxy with ${response.status}. Check its upstream.`,
    );
  }
  return new Response(text, { status: response.status, headers });
}

/** A handler that lets a page call one provider without holding its key. */
export function createModelProxy(options: ProxyOptions): (request: Request) => Promise<Response> {
  check(options);
  const {
    upstream,
    models,
    serviceTiers = [],
    maxOutputTokens = 16_384,
    maxBodyBytes = MAX_BODY_BYTES,
  } = options;
  const { api } = upstream;
  const url = endpoint(upstream);
  const policy = {
    api,
    models,
    serviceTiers,
    maxOutputTokens,
    isOpenAi: /\.openai(\.azure)?\.com$/.test(url.hostname),
  };

  async function forward(request: Request): Promise<Response> {
    if (request.method !== "POST" || !new URL(request.url).pathname.endsWith(PATHS[api])) {
      throw new Refusal(
        404,
        "not_found",
        `The proxy answers only POST …${PATHS[api]}. Set \`api\` to "${api}".`,
      );
    }
    const body = vetRequest(await readBody(request, maxBodyBytes), policy);

    const key = (await ask(upstream.apiKey))?.trim() ?? "";
    const extra = (await ask(upstream.headers)) ?? {};
    const headers = new Headers({ "content-type": "application/json" });
    if (api === "messages") headers.set("anthropic-version", "2023-06-01");
    if (key)
      headers.set(
        api === "messages" ? "x-api-key" : "authorization",
        api === "messages" ? key : `Bearer ${key}`,
      );
    for (const [name, value] of Object.entries(extra)) headers.set(name, value);

    const { fetch = globalThis.fetch } = upstream;
    const init: RequestInit = { method: "POST", headers, body, redirect: "manual", signal: request.signal };
    const response = await fetch(url.href, init).catch((error: unknown) => {
      if (!request.signal.aborted) report(error);
      throw new Refusal(502, "unavailable", "The proxy could not reach the provider.");
    });
    const passed = new Headers(UNBUFFERED);
    for (const name of PASSED_HEADERS) {
      const value = response.headers.get(name);
      if (value !== null) passed.set(name, value);
    }
    if (response.ok) return new Response(response.body, { status: response.status, headers: passed });
    const tokens = Object.values(extra).map((value) => value.split(" ").at(-1) ?? "");
    return relayFailure(response, passed, [key, ...tokens, ...url.searchParams.values()]);
  }

  return (request) =>
    throughGate(
      request,
      options,
      () => options.authorize(request),
      () => forward(request),
    );
}
