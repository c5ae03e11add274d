import type { JSX } from "preact";
import { latest } from "../run/sorted.ts";
import { Dialog } from "./dialog.tsx";
import { Field, Form } from "./form.tsx";
import { changedLimits, LimitFields, limitsOf } from "./limit-fields.tsx";
import type { PageProps } from "./props.ts";

export function Branch({ workbench, conductor, onClose }: PageProps & { onClose(): void }): JSX.Element {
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
