import type { JSX } from "preact";
import type { Limits, OnFull } from "ripieno";
import type { Conductor } from "./conductor.ts";
import { Field } from "./form.tsx";

const COUNTS = [
  { key: "maxThreads", label: "Slots", least: 1 },
  { key: "maxDepth", label: "Depth", least: 0 },
  { key: "maxSpawns", label: "Spawns per run", least: 0 },
  { key: "maxRequests", label: "Requests per run", least: 1 },
  { key: "maxTokens", label: "Tokens per session", least: 1 },
] as const;

export function limitsOf({ run, rules }: Conductor): Limits {
  return { ...run.state.peek().limits, ...rules.value?.limits };
}

export function LimitFields({ limits }: { limits: Limits }): JSX.Element {
  return (
    <div class="columns thirds">
      {COUNTS.map(({ key, label, least }) => (
        <Field key={`${key}${limits[key]}`} label={label}>
          {(id) => (
            <input
              id={id}
              name={key}
              type="number"
              min={least}
              required={key !== "maxTokens"}
              placeholder="No limit"
              defaultValue={limits[key]}
            />
          )}
        </Field>
      ))}
      <Field key={limits.onFull} label="When full">
        {(id) => (
          <select id={id} name="onFull">
            {(["refuse", "queue"] as const).map((onFull) => (
              <option key={onFull} value={onFull} {...{ defaultSelected: onFull === limits.onFull }}>
                {onFull === "queue" ? "Queue" : "Refuse"}
              </option>
            ))}
          </select>
        )}
      </Field>
    </div>
  );
}

/** The limits that the user changed in the form. One that is emptied becomes `undefined`, which lifts it. */
export function changedLimits(fields: FormData, before: Limits): Partial<Limits> {
  const counts = COUNTS.map(
    ({ key }) => [key, fields.get(key) ? Number(fields.get(key)) : undefined] as const,
  );
  const all = [...counts, ["onFull", fields.get("onFull") as OnFull] as const];
  return Object.fromEntries(all.filter(([key, value]) => value !== before[key]));
}
