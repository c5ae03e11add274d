import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { AgentInfo, SessionOptions } from "ripieno";
import type { Run } from "../run/run.ts";
import { latest } from "../run/sorted.ts";
import { clip, nameOf } from "../run/words.ts";
import type { ViewProps } from "./props.ts";

const MOST_NAMED_SLOTS = 8;
const MOST_DRAWN_SLOTS = 48;
const MOST_DRAWN_DEPTHS = 6;
const NAMES_SHOWN = 4;
const ORDINAL = / the (\d+\w\w)$/;
const LIMIT = { threads: "No free slot", depth: "Too deep", spawns: "Too many spawns" };

const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

/** What a spawn must get through: a free slot, a depth within the limit and a name. */
export function Gate({ run, options }: ViewProps): JSX.Element {
  const { agents, limits: recorded, seq } = run.state.value;
  const limits = run.begun.value && seq > 1 ? recorded : { ...recorded, ...options?.limits };
  const last = latest(run.score.gate, seq);
  const refusal = last?.type === "spawn_refused" ? last : undefined;
  const holders = agents.filter((agent) => agent.holdsSlot);
  const queued = agents.filter((agent) => agent.activity === "queued").length;
  const deepest = agents.reduce((most, agent) => Math.max(most, agent.depth), 0);
  const named = limits.maxThreads <= MOST_NAMED_SLOTS;
  const drawn = Math.min(limits.maxThreads, MOST_DRAWN_SLOTS);
  const filled = Math.ceil((holders.length * drawn) / limits.maxThreads);

  return (
    <section class="gate" aria-label="Spawn gate">
      {refusal && (
        <p class="refusal" key={refusal.seq}>
          <strong>
            {LIMIT[refusal.reason]}: {run.score.nameOf(refusal.agent)}’s spawn was refused.
          </strong>{" "}
          {clip(refusal.message, 240)}
        </p>
      )}
      <div class={refusal?.reason === "threads" ? "gate-part blocked" : "gate-part"}>
        <span class="label" title="Only sub-agents at work hold a slot">
          Slots <b>{`${holders.length} of ${limits.maxThreads}`}</b>
          {queued > 0 && `, ${queued} queued`}
        </span>
        <span class={named ? "places" : "places small"} aria-hidden="true">
          {range(drawn).map((slot) => {
            const holder = named ? holders[slot] : undefined;
            return (
              <i key={slot} class={slot < filled ? "taken" : ""} title={holder && nameOf(holder)}>
                {holder && nameOf(holder).slice(0, 2)}
              </i>
            );
          })}
        </span>
      </div>
      <div class={refusal?.reason === "depth" ? "gate-part blocked" : "gate-part"}>
        <span class="label" title="How deep sub-agents may nest">
          Depth <b>{`${deepest} of ${limits.maxDepth}`}</b>
        </span>
        <span class="places depths" aria-hidden="true">
          {range(Math.min(limits.maxDepth + 1, MOST_DRAWN_DEPTHS)).map((depth) => (
            <i key={depth} class={depth <= deepest ? "taken" : ""}>
              {depth}
            </i>
          ))}
        </span>
      </div>
      <Pool run={run} agents={agents} roles={options?.roles} />
    </section>
  );
}

function Pool({
  run,
  agents,
  roles,
}: {
  run: Run;
  agents: AgentInfo[];
  roles: SessionOptions["roles"];
}): JSX.Element {
  const builtIn = useMemo(() => run.replay.nicknames(), [run]);
  return useMemo(() => {
    const newest = agents.at(-1);
    const drawn = newest?.nickname ?? "";
    const round = ORDINAL.exec(drawn);
    const ownPool = roles?.[newest?.role ?? ""]?.nicknames;
    // A journal does not record a role's own pool, so a saved run may show only the name that was drawn.
    const pool = ownPool?.length
      ? ownPool
      : !drawn || builtIn.includes(drawn.replace(ORDINAL, ""))
        ? builtIn
        : undefined;
    const taken = new Set(agents.map((agent) => agent.nickname));
    const left = pool?.filter((name) => !taken.has(name + (round?.[0] ?? ""))) ?? [];
    return (
      <div class="gate-part pool">
        <span class="label" title="Each sub-agent draws a name. A used-up pool starts again with an ordinal">
          Nicknames {pool && <b>{`${left.length} of ${pool.length} left`}</b>}
          {round && `, ${round[1]} time round`}
        </span>
        <span class="names">
          {drawn && (
            <span class="drawn" key={drawn}>
              {drawn}
            </span>
          )}
          {left.slice(0, NAMES_SHOWN).map((name) => (
            <span key={name}>{name}</span>
          ))}
          {left.length > NAMES_SHOWN && <span>…</span>}
        </span>
      </div>
    );
  }, [agents.length, roles, builtIn]);
}
