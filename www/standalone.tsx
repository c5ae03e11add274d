// The script of an exported page, which shows the run that is written into that page.
import "./element.tsx";
import type { Exported } from "./app/export.ts";

const { title, journal, captions } = JSON.parse(
  document.getElementById("run")?.textContent ?? "",
) as Exported;
const viewer = Object.assign(document.createElement("ripieno-viewer"), { journal, captions });
viewer.setAttribute("heading", title);
Object.assign(viewer.style, { height: "100dvh", border: "0", borderRadius: "0" });
viewer.addEventListener("load", () => viewer.shadowRoot?.querySelector("div")?.focus());
document.title = title;
document.body.style.margin = "0";
document.body.append(viewer);
