export { createHandler, type Handler, type HandlerOptions } from "./handler.ts";
export type { Caller } from "./http/gate.ts";
export { type NodeRequest, type NodeResponse, toNodeListener } from "./node-listener.ts";
export type { Action, Finished, ServerOptions, SessionIdentity, SessionSettings } from "./options.ts";
export { createModelProxy, type ProxyOptions, type Upstream } from "./proxy/index.ts";
