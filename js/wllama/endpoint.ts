// A Chat Completions endpoint on one loaded model, whose requests take turns.
import type { ChatCompletionParams, Wllama } from "@wllama/wllama";
import { describe } from "../error.ts";
import {
  eventStream,
  frame,
  KEEP_ALIVE,
  otherModel,
  refusal,
  requestBody,
} from "../shared/local-endpoint.ts";

const KEEP_ALIVE_MS = 1000;
const NO_IMAGES = "[An image was left out: this model reads only text.]";

type ChatRequest = ChatCompletionParams & { model: string };

export function chatEndpoint(
  engine: Wllama,
  name: string,
  temperature: number,
): { fetch(url: string, init: RequestInit): Promise<Response>; unload(): Promise<void> } {
  const encoder = new TextEncoder();
  let isLoaded = true;
  // The engine could run several at once, but they would share one context and overflow it together.
  let turn: Promise<void> = Promise.resolve();

  async function complete(
    request: ChatRequest,
    signal: AbortSignal,
    send: (text: string) => void,
  ): Promise<void> {
    if (signal.aborted) return;
    try {
      await engine.createChatCompletion({
        ...request,
        messages: request.messages.map(withoutImages),
        temperature,
        stream: true,
        abortSignal: signal,
        onData: (chunk) => send(frame(chunk)),
      });
      send("data: [DONE]\n\n");
    } catch (error) {
      const message = isLoaded ? describe(error) : "The in-page model was unloaded.";
      // wllama passes on only the message of llama.cpp's error.
      const isOverflow = /exceeds the available context size|context size has been exceeded/i.test(message);
      const type = isOverflow ? "exceed_context_size_error" : "invalid_request_error";
      send(frame({ error: { type, code: 400, message } }));
    }
  }

  function stream(request: ChatRequest, signal: AbortSignal | null | undefined): ReadableStream<Uint8Array> {
    const cancelled = new AbortController();
    const ended = signal ? AbortSignal.any([signal, cancelled.signal]) : cancelled.signal;
    return new ReadableStream({
      start(controller) {
        const send = (text: string): void => void (ended.aborted || controller.enqueue(encoder.encode(text)));
        // Waiting for a turn and reading a long prompt are both silent, and neither is a stall.
        const timer = setInterval(send, KEEP_ALIVE_MS, KEEP_ALIVE);
        turn = turn.then(async () => {
          await complete(request, ended, send);
          clearInterval(timer);
          if (ended.aborted) controller.error(ended.reason);
          else controller.close();
        });
      },
      cancel: () => cancelled.abort(),
    });
  }

  return {
    async fetch(_url, init) {
      const request = requestBody<ChatRequest>(init);
      if (!isLoaded) return refusal("The in-page model was unloaded.");
      if (request.model !== name) return otherModel(request.model, name);
      return eventStream(stream(request, init.signal));
    },
    unload() {
      isLoaded = false;
      return engine.exit();
    },
  };
}

function withoutImages<Message extends ChatRequest["messages"][number]>(message: Message): Message {
  if (!Array.isArray(message.content)) return message;
  const texts = message.content.map((part) => (part.type === "text" ? part.text : NO_IMAGES));
  return { ...message, content: texts.join("\n") };
}
