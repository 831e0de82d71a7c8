// Boxes in columns, joined by curves.

import { h } from "../dom.js";
import { clip } from "./words.js";

const [HEIGHT, GAP, ROW_GAP, MARGIN] = [50, 40, 16, 4];
const LONGEST_LABEL = 24;

const widthFor = ({ id, note }) =>
  38 + Math.max(7.4 * Math.min(id.length, LONGEST_LABEL), 6 * Math.min(note.length, LONGEST_LABEL));

/** Gives each node its place. An edge that passes a column gets a place there too, so it runs behind no box. */
function arrange(nodes, edges) {
  const places = new Map(
    nodes.map((node) => [node.id, { node, column: node.column, height: HEIGHT, sources: [] }]),
  );
  const all = [...places.values()];
  const paths = edges.map((edge) => {
    const [first, last] = [places.get(edge.from), places.get(edge.to)].sort(
      (one, other) => one.column - other.column,
    );
    const stops = [first];
    for (let column = first.column + 1; column < last.column; column++) {
      stops.push({ column, height: 0, sources: [stops.at(-1)] });
      all.push(stops.at(-1));
    }
    if (first.column < last.column) last.sources.push(stops.at(-1));
    return { edge, stops: [...stops, last] };
  });
  const columns = Object.values(Object.groupBy(all, (place) => place.column));
  const extent = (column) => column.reduce((sum, place) => sum + place.height + ROW_GAP, -ROW_GAP);
  const height = Math.max(...columns.map(extent));
  const pull = ({ sources }) => sources.reduce((sum, source) => sum + source.y, 0) / (sources.length || 1);
  let left = MARGIN;
  for (const column of columns) {
    const width = Math.round(Math.max(...column.map(({ node }) => (node ? widthFor(node) : 0))));
    let top = MARGIN + (height - extent(column)) / 2;
    for (const place of column.sort((one, other) => pull(one) - pull(other))) {
      Object.assign(place, { x: left, y: top + place.height / 2, width });
      top += place.height + ROW_GAP;
    }
    left += width + GAP;
  }
  const bulges = paths.some(({ stops }) => stops[0].column === stops[1].column);
  return { places, paths, width: left - (bulges ? 0 : GAP) + MARGIN, height: height + 2 * MARGIN };
}

function curve([first, ...rest]) {
  let [from, d] = [first, `M${first.x + first.width} ${first.y}`];
  for (const stop of rest) {
    const start = from.x + from.width;
    d +=
      stop.column === from.column
        ? `C${start + GAP} ${from.y} ${start + GAP} ${stop.y} ${start} ${stop.y}`
        : `C${start + GAP / 2} ${from.y} ${start + GAP / 2} ${stop.y} ${stop.x} ${stop.y}${stop.node ? "" : `h${stop.width}`}`;
    from = stop;
  }
  return d;
}

/** A node is `{id, column, note, tone, href, isCurrent}`, and an edge `{from, to, tone}`. */
export function graph(label, nodes, edges) {
  const { places, paths, width, height } = arrange(nodes, edges);
  const box = ({ node, x, y, width }) => {
    const open = () => (location.hash = node.href);
    const attributes = {
      key: node.id,
      class: node.tone,
      transform: `translate(${x} ${y - HEIGHT / 2})`,
      role: "link",
      tabindex: 0,
    };
    return h(
      "g.node",
      {
        ...attributes,
        "aria-current": node.isCurrent && "true",
        onclick: open,
        onkeydown: ({ key }) => key === "Enter" && open(),
      },
      h("title", `${node.id}: ${node.note}`),
      h("rect", { width, height: HEIGHT, rx: 8 }),
      h("circle", { cx: 15, cy: 18, r: 4 }),
      h("text.name", { x: 26, y: 22 }, clip(node.id, LONGEST_LABEL)),
      h("text.note", { x: 26, y: 39 }, clip(node.note, LONGEST_LABEL)),
    );
  };
  return h(
    "div.graph",
    h(
      "svg",
      { width, height, viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": label },
      paths.map(({ edge, stops }) => h("path.edge", { class: edge.tone, d: curve(stops) })),
      [...places.values()].map(box),
    ),
  );
}
