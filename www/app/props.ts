import type { Conductor } from "./conductor.ts";
import type { Workbench } from "./workbench.ts";

export interface PageProps {
  workbench: Workbench;
  /** The run that is shown. */
  conductor: Conductor;
}
