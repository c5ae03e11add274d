// What Ripieno uses of workerd, spelled out so that its users need no particular package of types.
import type { SqliteStorage } from "../stores/durable-object.ts";

export interface Socket {
  accept(): void;
  send(message: string): void;
  close(code?: number): void;
  addEventListener(type: "message" | "close" | "error", listener: (event: { data?: unknown }) => void): void;
}

/** A Durable Object's `ctx`. */
export interface ObjectState {
  readonly storage: SqliteStorage & {
    setAlarm(time: number): Promise<void>;
    deleteAlarm(): Promise<void>;
    deleteAll(): Promise<void>;
  };
  acceptWebSocket(socket: never): void;
  getWebSockets(): unknown[];
}

export interface Namespace {
  idFromName(name: string): unknown;
  get(id: unknown): {
    fetch(url: string, init: RequestInit): Promise<Response & { webSocket?: Socket | null }>;
  };
}

export const workerd = globalThis as unknown as {
  WebSocketPair: new () => { 0: Socket; 1: Socket };
  IdentityTransformStream: new () => TransformStream<Uint8Array, Uint8Array>;
};

export function close(socket: unknown): void {
  try {
    (socket as Socket).close(1000);
  } catch {
    // It is closed already.
  }
}
