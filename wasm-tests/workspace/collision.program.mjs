import { createSession } from "ripieno";
import { scriptedModel } from "ripieno/testing";
import { workspace } from "ripieno/workspace";
import { collide } from "./collision.mjs";

console.log(JSON.stringify(await collide({ createSession, scriptedModel, workspace })));
