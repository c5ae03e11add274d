import type { JSX } from "preact";
import type { Limits, OnFull } from "ripieno";
import { lessonText, parseLesson } from "../lessons/lesson.ts";
import { latest } from "../run/search.ts";
import { sendPrompt } from "../views/composer.tsx";
import type { Conductor } from "./conductor.ts";
import { Dialog, Field, Form } from "./dialog.tsx";
import { roleFile } from "./role-files.ts";
import type { Workbench } from "./workbench.ts";

const COUNTS = [
  { key: "maxThreads", label: "Slots", least: 1 },
  { key: "maxDepth", label: "Depth", least: 0 },
  { key: "maxSpawns", label: "Spawns per run", least: 0 },
  { key: "maxRequests", label: "Requests per run", least: 1 },
  { key: "maxTokens", label: "Tokens per session", least: 1 },
] as const;

const ROLE_EXAMPLE = roleFile("reviewer", {
  description: "Reviews code and changes nothing.",
  instructions: "Report real faults only.",
  nicknames: ["Ada", "Grace"],
});

interface Props {
  workbench: Workbench;
  conductor: Conductor;
}

function limitsOf({ run, rules }: Conductor): Limits {
  return { ...run.state.peek().limits, ...rules.value?.limits };
}

function LimitFields({ limits }: { limits: Limits }): JSX.Element {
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
function changedLimits(fields: FormData, before: Limits): Partial<Limits> {
  const counts = COUNTS.map(
    ({ key }) => [key, fields.get(key) ? Number(fields.get(key)) : undefined] as const,
  );
  const all = [...counts, ["onFull", fields.get("onFull") as OnFull] as const];
  return Object.fromEntries(all.filter(([key, value]) => value !== before[key]));
}

export function Setup({ conductor }: Pick<Props, "conductor">): JSX.Element {
  const record = conductor.record.value;
  const limits = limitsOf(conductor);
  const roleFiles =
    record.roles ??
    Object.entries(record.lesson?.options?.roles ?? {}).map(([name, role]) => roleFile(name, role));
  const apply = async (fields: FormData): Promise<string> => {
    await conductor.change({
      limits: { ...record.limits, ...changedLimits(fields, limits) },
      roles: (fields.getAll("roles") as string[]).filter((text) => text.trim()),
      askBeforeWrites: fields.has("ask"),
    });
    const roles = Object.keys(conductor.rules.value?.roles ?? {});
    return roles.length > 0 ? `Applied, with the roles ${roles.join(", ")}.` : "Applied.";
  };
  return (
    <Form class="filling" action="Apply" onSubmit={apply}>
      <p class="hint">Changes take effect at once, also in the middle of a run.</p>
      <LimitFields limits={limits} />
      {!record.lesson && (
        <label class="check">
          <input type="checkbox" name="ask" defaultChecked={record.askBeforeWrites} /> Ask me before an agent
          writes a file
        </label>
      )}
      {[...roleFiles, ""].map((text, index) => (
        <Field key={`${index} ${text}`} label={text ? `Role ${index + 1}, as TOML` : "A new role, as TOML"}>
          {(id) => (
            <textarea
              id={id}
              name="roles"
              class="code"
              spellcheck={false}
              placeholder={text ? "Empty removes the role" : ROLE_EXAMPLE}
              defaultValue={text}
            />
          )}
        </Field>
      ))}
    </Form>
  );
}

export function ScriptEditor({ workbench, conductor }: Props): JSX.Element | null {
  const { lesson } = conductor.record.value;
  if (!lesson) return null;
  const play = async (fields: FormData): Promise<void> => {
    const next = await workbench.openLesson(parseLesson(fields.get("script") as string));
    next.selection.tab.value = "transcripts";
    void sendPrompt(next.run, next, next.prompt);
  };
  return (
    <Form class="filling" action="Run this script" onSubmit={play}>
      <Field label="The lesson: what each agent’s model says, step by step">
        {(id) => (
          <textarea
            id={id}
            name="script"
            class="code"
            spellcheck={false}
            wrap="off"
            defaultValue={lessonText(lesson)}
          />
        )}
      </Field>
    </Form>
  );
}

export function Branch({ workbench, conductor, onClose }: Props & { onClose(): void }): JSX.Element {
  const { score, player } = conductor.run;
  const seq = player.cursor.peek();
  const limits = limitsOf(conductor);
  const prompt = (latest(score.prompts, seq) ?? score.prompts[0])?.item.text ?? "";
  const branch = async (fields: FormData): Promise<void> => {
    await workbench.branch(conductor, fields.get("prompt") as string, changedLimits(fields, limits));
    onClose();
  };
  return (
    <Dialog title={`Branch from event ${seq}`} onClose={onClose}>
      <Form action="Start the branch" onSubmit={branch}>
        <p class="hint">
          A second run goes on from here, and this one is kept. If you change the prompt, it starts from where
          that prompt was sent.
        </p>
        <Field label="Prompt of the branch">
          {(id) => <textarea id={id} name="prompt" rows={3} required defaultValue={prompt} />}
        </Field>
        <LimitFields limits={limits} />
      </Form>
    </Dialog>
  );
}
