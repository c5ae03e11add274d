import type { SessionOptions } from "ripieno";
import type { Controls, Run } from "../run/run.ts";
import type { Selection } from "./selection.ts";

export interface ViewProps {
  run: Run;
  selection: Selection;
  /** Missing if the run can only be watched. */
  controls?: Controls | undefined;
  /** What the journal does not hold, or not yet. */
  options?: Pick<SessionOptions, "roles" | "limits" | "agentTools"> | undefined;
}
