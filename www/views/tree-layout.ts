import { cluster, type HierarchyNode, hierarchy } from "d3-hierarchy";
import type { AgentInfo } from "ripieno";

/** How much of an agent is drawn. The more agents there are, the less. */
type Density = "card" | "row" | "chip" | "dot";

export interface Place {
  /** The agent's index in the state's list. */
  index: number;
  density: Density;
  x: number;
  y: number;
  width: number;
  height: number;
  /** SVG path data from the parent to here. */
  edge: string;
}

export interface TreeLayout {
  /** By path, parents before their children. */
  places: Map<string, Place>;
  width: number;
  height: number;
  zoom: number;
}

/** One line of the drawing: an agent with children, or childless siblings that share a beam. */
interface Line {
  members: number[];
  children: Line[];
}

const SIZES = {
  card: { height: 86, gap: 12, width: 0 },
  row: { height: 46, gap: 7, width: 0 },
  chip: { height: 26, gap: 11, width: 112 },
  dot: { height: 18, gap: 8, width: 18 },
};
const MARGIN = 20;
const INDENT = 22;
const NARROWEST_COLUMN = 150;
const PHONE_WIDTH = 510;
const MOST_CHIPS = 72;

/** The box that the drawing was designed in. In a larger one, as on a projector, it grows, text and all. */
const DESIGNED = { width: 760, height: 400, largestZoom: 1.5 };
const SMALLEST_ZOOM = { card: 0.92, row: 0.92, chip: 0.85, dot: 0.8 };

/** Places the agents in a box of CSS pixels, at the fullest density and the largest zoom that fit. */
export function layoutTree(agents: AgentInfo[], width: number, height: number): TreeLayout {
  const largest = Math.max(
    1,
    Math.min(width / DESIGNED.width, height / DESIGNED.height, DESIGNED.largestZoom),
  );
  const at = (density: Density, zoom: number): TreeLayout => ({
    ...layoutAt(density, agents, width / zoom - 1, height / zoom, width < PHONE_WIDTH),
    zoom,
  });
  const leaves = agents.length - new Set(agents.map((agent) => agent.parent)).size + 1;
  const last = agents.length <= MOST_CHIPS ? "chip" : "dot";
  for (const density of ["card", "row", last] as const) {
    if (density !== last && leaves > 1 && leaves * SIZES[density].height > height) continue;
    for (const zoom of new Set([largest, 1, 0.92, SMALLEST_ZOOM[density]])) {
      const layout = at(density, zoom);
      if (layout.height * zoom <= height || agents.length === 1) return layout;
    }
  }
  return at(last, SMALLEST_ZOOM[last]);
}

function layoutAt(
  density: Density,
  agents: AgentInfo[],
  width: number,
  height: number,
  phone: boolean,
): Omit<TreeLayout, "zoom"> {
  const size = SIZES[density];
  const room = width - 2 * MARGIN;
  const columns = agents.reduce((most, agent) => Math.max(most, agent.depth + 1), 2);
  const between = Math.min(120, Math.max(44, room / (columns * 4)));
  const share = (room - between * (columns - 1)) / columns;
  // With no room for a column per depth, the tree becomes an indented outline.
  const outline = phone || share < NARROWEST_COLUMN;
  const column = Math.min(share, size.width ? 190 : 340);
  const rootWidth = outline ? room : Math.min(column, 260);
  const innerWidth = size.width ? SIZES.chip.width : column;
  const lastColumn = columns === 2 && !size.width ? Math.min(room - rootWidth - between, 400) : column;
  const used = rootWidth + (columns - 2) * innerWidth + lastColumn + (columns - 1) * between;
  const left = MARGIN + (outline || size.width ? 0 : (room - used) / 2);
  const xAt = (depth: number): number => {
    if (outline || depth === 0) return left + depth * INDENT;
    return left + rootWidth + between + (depth - 1) * (innerWidth + between);
  };
  const roomAt = (depth: number): number => Math.max(width - MARGIN - xAt(depth), NARROWEST_COLUMN);
  const perLine = (depth: number): number =>
    size.width ? Math.floor((roomAt(depth) + 6) / (size.width + 6)) : 1;

  const root = hierarchy(linesOf(agents, perLine), (line) => line.children);
  const pitch = size.height + size.gap;
  const rootDensity = outline && density !== "card" ? "row" : "card";
  const rootHeight = SIZES[rootDensity].height;
  if (outline) stack(root, pitch, (rootHeight - size.height) / 2);
  else
    cluster<Line>()
      .nodeSize([pitch, 1])
      .separation(() => 1)(root);

  const lines = root.descendants();
  const half = (line: HierarchyNode<Line>): number => (line.parent ? size.height : rootHeight) / 2;
  const top = lines.reduce((least, line) => Math.min(least, (line.x ?? 0) - half(line)), 0);
  const drawn = lines.reduce((most, line) => Math.max(most, (line.x ?? 0) + half(line)), 0) - top;
  const shift = Math.max(MARGIN / 2, (height - drawn) / 2) - top;

  const places = new Map<string, Place>();
  let right = 0;
  root.eachBefore((line) => {
    const { depth, data } = line;
    const beamed = size.width > 0 && depth > 0 && data.children.length === 0;
    const shown = depth === 0 ? rootDensity : density === "dot" && !beamed ? "chip" : density;
    const fullWidth = outline ? roomAt(depth) : depth === columns - 1 ? lastColumn : innerWidth;
    data.members.forEach((index, position) => {
      const agent = agents[index] as AgentInfo;
      const place: Place = {
        index,
        density: shown,
        x: Math.round(xAt(depth) + position * (size.width + 6)),
        y: Math.round((line.x ?? 0) + shift - SIZES[shown].height / 2),
        width: Math.floor(depth === 0 ? rootWidth : SIZES[shown].width || fullWidth),
        height: SIZES[shown].height,
        edge: "",
      };
      const parent = places.get(agent.parent ?? "");
      if (parent) place.edge = edge(parent, place, { outline, beamFrom: beamed ? xAt(depth) : undefined });
      places.set(agent.path, place);
      right = Math.max(right, place.x + place.width);
    });
  });
  return { places, width: right + MARGIN, height: drawn + MARGIN };
}

function linesOf(agents: AgentInfo[], perLine: (depth: number) => number): Line {
  const parents = new Set(agents.map((agent) => agent.parent));
  const root: Line = { members: agents.length > 0 ? [0] : [], children: [] };
  const lineOf = new Map<string | null, Line>([[agents[0]?.path ?? null, root]]);
  agents.forEach((agent, index) => {
    if (index === 0) return;
    const siblings = (lineOf.get(agent.parent) ?? root).children;
    const last = siblings.at(-1);
    const sharesLine =
      last && !parents.has(agent.path) && !parents.has(agents[last.members[0] ?? 0]?.path ?? null);
    if (sharesLine && last.members.length < perLine(agent.depth)) last.members.push(index);
    else {
      const line = { members: [index], children: [] };
      siblings.push(line);
      lineOf.set(agent.path, line);
    }
  });
  return root;
}

function stack(root: HierarchyNode<Line>, pitch: number, belowRoot: number): void {
  let count = 0;
  root.eachBefore((line) => {
    line.x = count * pitch + (count > 0 ? belowRoot : 0);
    count++;
  });
}

function edge(
  from: Place,
  to: Place,
  { outline, beamFrom }: { outline: boolean; beamFrom: number | undefined },
): string {
  const x = beamFrom ?? to.x;
  const y = beamFrom === undefined ? to.y + to.height / 2 : to.y - 4;
  const stem = beamFrom === undefined ? "" : `H${to.x + 9}v4`;
  if (outline) return `M${from.x + 10} ${from.y + from.height}V${y - 5}q0 5 5 5H${x}${stem}`;
  const startX = from.x + from.width;
  const startY = from.y + from.height / 2;
  const middle = (startX + x) / 2;
  return `M${startX} ${startY}C${middle} ${startY} ${middle} ${y} ${x} ${y}${stem}`;
}

/** The way that a letter takes, and whether it goes along it backwards. */
export function route(
  from: Place,
  to: Place,
  direction: "down" | "up" | "across",
): { path: string; backwards: boolean } {
  if (direction === "down") return { path: to.edge, backwards: false };
  if (direction === "up") return { path: from.edge, backwards: true };
  const [y1, y2] = [from.y + from.height / 2, to.y + to.height / 2];
  return { path: `M${from.x} ${y1}C${from.x - 60} ${y1} ${to.x - 60} ${y2} ${to.x} ${y2}`, backwards: false };
}
