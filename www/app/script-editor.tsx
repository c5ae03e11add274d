import type { JSX } from "preact";
import { lessonText, parseLesson } from "../lessons/lesson.ts";
import { sendPrompt } from "../run/controls.ts";
import { Field, Form } from "./form.tsx";
import type { PageProps } from "./props.ts";

export function ScriptEditor({ workbench, conductor }: PageProps): JSX.Element | null {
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
