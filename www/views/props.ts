import type { SessionOptions } from "ripieno";
import type { Controls } from "../run/controls.ts";
import type { Run } from "../run/run.ts";
import type { Selection } from "../run/selection.ts";

export interface ViewProps {
  run: Run;
  selection: Selection;
  /** Missing if the run can only be watched. */
  controls?: Controls | undefined;
  /** What the journal does not hold, or not yet. */
  options?: Pick<SessionOptions, "roles" | "limits" | "agentTools"> | undefined;
}
