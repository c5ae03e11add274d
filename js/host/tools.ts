import { contentJson } from "../core/json.ts";
import { DONE, OTHER, type ToolOrder } from "../core/messages.ts";
import { describe } from "../error.ts";
import { isStandard, validate } from "../schema.ts";
import { type Tool, ToolContent, type ToolContext } from "../tool.ts";
import type { Orders } from "./orders.ts";

/** Runs a call, or only asks whether it needs approval. */
export async function runTool(orders: Orders, order: ToolOrder): Promise<void> {
  const { id, agent, callId, readOnly } = order;
  const tool = orders.options.tools?.[order.name] as Tool;
  const controller = new AbortController();
  orders.cancels.set(id, controller);
  const context: ToolContext = {
    agent,
    callId,
    readOnly,
    // Hosts make a controller's signal on first use, and most tools never ask.
    get signal() {
      return controller.signal;
    },
  };

  let args = order.arguments;
  if (isStandard(tool.parameters)) {
    args = await validate(tool.parameters, args).catch((error: unknown) => {
      throw `Invalid arguments: ${describe(error)}`;
    });
    if (!orders.cancels.has(id)) return;
  }

  if (order.order === "screen") {
    const { needsApproval } = tool;
    const needed = typeof needsApproval === "function" ? await needsApproval(args, context) : needsApproval;
    return orders.settle(id, needed ? OTHER : DONE);
  }

  const output = await tool.execute(args, context);
  // The core cuts at `maxBytes`. This only spares its memory what it would drop.
  const maxChars = order.maxBytes + 2;
  if (!(output instanceof ToolContent)) return orders.settle(id, DONE, asText(output).slice(0, maxChars));
  orders.settle(id, OTHER, contentJson({ items: output.parts }, orders.maxSessionBytes, maxChars));
}

function asText(output: unknown): string {
  if (typeof output === "string") return output;
  try {
    const json = JSON.stringify(output) ?? "";
    const kind = json === "{}" && Object.prototype.toString.call(output);
    // A Map, a Response or an Error would read as an empty result.
    if (kind && kind !== "[object Object]") throw kind;
    return json;
  } catch (error) {
    // A model that took this for the call's failure might repeat its effects.
    throw `The tool ran, but its result is not JSON: ${describe(error)}`;
  }
}
