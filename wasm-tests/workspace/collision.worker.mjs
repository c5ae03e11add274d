import { createSession } from "ripieno";
import { scriptedModel } from "ripieno/testing";
import { workspace } from "ripieno/workspace";
import { collide } from "./collision.mjs";

export default {
  async fetch() {
    const hasShell = "shell" in workspace().tools;
    return Response.json({ hasShell, ...(await collide({ createSession, scriptedModel, workspace })) });
  },
};
