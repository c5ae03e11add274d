import type { JSX } from "preact";
import { type Lesson, lessons } from "../lessons/lesson.ts";
import type { PageProps } from "./props.ts";

export function Lessons({ workbench, conductor }: PageProps): JSX.Element {
  const shown = conductor.record.value.lesson?.id;
  // The whole view is made anew for another run, and the keyboard goes on at its prompt.
  const open = async (lesson: Lesson): Promise<void> => {
    await workbench.openLesson(lesson);
    requestAnimationFrame(() => document.querySelector<HTMLElement>(".composer [type=submit]")?.focus());
  };
  return (
    <div class="scroller">
      <p class="lede">
        An orchestrator hands tasks to sub-agents. Each works in a transcript of its own, and only its summary
        comes back.
      </p>
      <p class="hint">Each lesson runs the real engine in this page, with a script in place of the model.</p>
      <ol class="lessons">
        {lessons.map((lesson) => (
          <li key={lesson.id}>
            <button
              type="button"
              class="quiet"
              aria-current={lesson.id === shown}
              onClick={() => open(lesson).catch(conductor.run.report)}
            >
              <b>{lesson.title}</b> <span>{lesson.summary}</span>
            </button>
          </li>
        ))}
      </ol>
    </div>
  );
}
