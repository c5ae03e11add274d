import type { JSX } from "preact";
import type { Conductor } from "./conductor.ts";
import { Field, Form } from "./form.tsx";
import { changedLimits, LimitFields, limitsOf } from "./limit-fields.tsx";
import { roleFile } from "./role-files.ts";

const ROLE_EXAMPLE = roleFile("reviewer", {
  description: "Reviews code and changes nothing.",
  instructions: "Report real faults only.",
  nicknames: ["Ada", "Grace"],
});

export function Setup({ conductor }: { conductor: Conductor }): JSX.Element {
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
