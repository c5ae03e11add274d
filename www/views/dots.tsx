import type { JSX } from "preact";
import { PATHS } from "./icon.tsx";
import type { Look } from "./look.tsx";
import type { Place } from "./tree-layout.ts";

const GLYPH_SCALE = 0.75;
const GLYPH_CENTRE = 8;

/** The signs of a crowd, in two paths for each look. An element each would cost a layout on every change. */
export function Dots({ dots }: { dots: [Look, Place][] }): JSX.Element {
  const drawn = new Map<Look, { discs: string; glyphs: string }>();
  for (const [look, { x, y, width, height }] of dots) {
    const paths = drawn.get(look) ?? { discs: "", glyphs: "" };
    const centre = [x + width / 2, y + height / 2];
    const corner = centre.map((at) => (at / GLYPH_SCALE - GLYPH_CENTRE).toFixed(1));
    paths.discs += `M${centre}h0`;
    paths.glyphs += `M${corner}${PATHS[look.icon]}`;
    drawn.set(look, paths);
  }
  return (
    <>
      {[...drawn].map(([look, { discs, glyphs }]) => (
        <g key={look.tone + look.icon} class={`dots ${look.tone}`}>
          <path class="discs" d={discs} />
          <path class="glyphs" d={glyphs} transform={`scale(${GLYPH_SCALE})`} />
        </g>
      ))}
    </>
  );
}
