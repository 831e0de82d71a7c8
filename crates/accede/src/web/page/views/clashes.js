// Who clashes with whom: one picture for each knot of units.

import { call } from "../api.js";
import { h } from "../dom.js";
import { badge, empty, more, toneOf, unitLink, view } from "../parts/basics.js";
import { graph } from "../parts/graph.js";
import { amount, clip } from "../parts/words.js";
import { to } from "../route.js";
import { unitTabs } from "./units.js";

const PAGE = 100;

/** Each knot maps its units to their distance from the one with the most clashes. */
function knots(clashes) {
  const neighbours = new Map();
  for (const [one, other] of clashes.flatMap((clash) => [
    [clash.with, clash.unit],
    [clash.unit, clash.with],
  ])) {
    neighbours.set(one, (neighbours.get(one) ?? new Set()).add(other));
  }
  const found = [];
  for (const [hub] of [...neighbours].sort(([, one], [, other]) => other.size - one.size)) {
    if (found.some((knot) => knot.has(hub))) continue;
    const knot = new Map([[hub, 0]]);
    for (const [name, distance] of knot) {
      for (const other of neighbours.get(name)) if (!knot.has(other)) knot.set(other, distance + 1);
    }
    found.push(knot);
  }
  return found;
}

function picture(knot, { clashes: all, states }) {
  const own = all.filter((clash) => knot.has(clash.unit));
  const nodes = [...knot].map(([id, column]) => ({
    id,
    column,
    note: states[id] ?? "",
    tone: toneOf(states[id]),
    href: to("units", id),
  }));
  const edges = own.map((clash) => ({ from: clash.unit, to: clash.with, tone: toneOf(clash.severity) }));
  const line = (clash) =>
    h(
      "li",
      h(
        "div.line-up",
        badge(clash.code, toneOf(clash.severity)),
        h("span", unitLink(clash.unit), " with ", unitLink(clash.with)),
      ),
      h("p.prose.muted", clip(clash.message, 400)),
    );
  return h(
    "div.card.knot",
    { key: nodes[0].id },
    graph("Units that clash", nodes, edges.reverse()),
    h("ul", own.map(line)),
  );
}

export const clashes = {
  load: ({ query }) => call("unit clashes", { limit: Number(query.limit) || PAGE }),

  render: (data, { query }) =>
    view(
      "Units",
      unitTabs(query),
      data.total === 0
        ? empty(
            "check",
            "No unit clashes with another",
            "Clashes show here early, while the work is still uncommitted.",
          )
        : h("div.legend", h("span.blocks", "Blocks"), h("span.warns", "Early warning")),
      knots(data.clashes).map((knot) => picture(knot, data)),
      data.clashes.length < data.total &&
        more(`Show more of the ${amount(data.total)}`, data.clashes.length + PAGE),
    ),
};
