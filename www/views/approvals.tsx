import type { JSX } from "preact";
import type { Approval, Decision } from "ripieno";
import type { ViewProps } from "./props.ts";
import { Verbatim } from "./verbatim.tsx";

const CHOICES: [Decision, string][] = [
  ["approved", "Approve"],
  ["approved_for_session", "Always allow this tool"],
  ["denied", "Deny"],
];

/** Arguments with their line breaks, so that a patch or a command can be read before it is approved. */
function readable(args: unknown): string {
  if (typeof args !== "object" || args === null) return String(args);
  const lines = Object.entries(args).map(([key, value]) => {
    return `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`;
  });
  return lines.join("\n");
}

/** Every call in the tree that waits for a decision, oldest first. */
export function Approvals({ run, controls }: ViewProps): JSX.Element | null {
  const { approvals } = run.state.value;
  if (approvals.length === 0) return null;
  const decide = ({ id, agent }: Approval, decision: Decision): void => {
    controls?.submit({ type: "exec_approval", id, decision }, agent).catch(run.report);
  };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section class="approvals" aria-label="Approvals" aria-live="polite" tabIndex={0}>
      {approvals.map((approval) => (
        <div class="approval-card" key={approval.id}>
          <div class="actions">
            <p>
              <span class="name">{run.score.nameOf(approval.agent)}</span> asks to run{" "}
              <code>{approval.tool}</code>
            </p>
            {controls && !run.atEnd.value && run.unfinished.value && (
              <button type="button" onClick={() => run.player.follow()}>
                Go to the present
              </button>
            )}
            {controls &&
              run.atEnd.value &&
              CHOICES.map(([decision, label]) => (
                <button
                  key={decision}
                  type="button"
                  class={decision === "approved" ? "primary" : ""}
                  onClick={() => decide(approval, decision)}
                >
                  {label}
                </button>
              ))}
          </div>
          <Verbatim text={readable(approval.arguments)} />
        </div>
      ))}
    </section>
  );
}
