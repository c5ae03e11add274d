import base from "./base.css";
import dock from "./dock.css";
import panel from "./panel.css";
import stage from "./stage.css";

export const viewerStyles = base + stage + panel + dock;

export function styleSheet(css: string): CSSStyleSheet {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  return sheet;
}
