// The floor: sends the requests that minimal.mjs sends and drains the bytes. It parses nothing,
// so the harness hands it each agent's pre-serialised input items (`plan`).
import { bodyFor } from "../lib/wire.mjs";

export async function run({ baseURL, fetch, plan, onBytes }) {
  async function agent({ sub, turns }) {
    const head = bodyFor(sub, []).slice(0, -2);
    let input = sub && plan.inherit ? `${plan.root.turns[0]},` : "";
    for (const [turn, items] of turns.entries()) {
      input += (turn ? "," : "") + items;
      const reader = (
        await fetch(`${baseURL}/responses`, { method: "POST", body: `${head}${input}]}` })
      ).body.getReader();
      for (let next = await reader.read(); !next.done; next = await reader.read()) onBytes(next.value.length);
      if (!sub && turn === 0) await Promise.all(plan.subs.map(agent));
    }
  }
  await agent(plan.root);
}
