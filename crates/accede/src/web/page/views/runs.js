// Workflows' runs, and one of them as a graph.

import { call } from "../api.js";
import { h } from "../dom.js";
import { ago, back, badge, detail, empty, json, meta, more, section, toneOf, view } from "../parts/basics.js";
import { graph } from "../parts/graph.js";
import { clip, count, duration } from "../parts/words.js";
import { here, to } from "../route.js";

const PAGE = 50;
const ITEMS_SHOWN = 100;

const row = (one) =>
  h(
    "a.row.unit",
    { key: one.run, href: to("runs", one.run), "data-row": true },
    h("span.state", badge(one.state)),
    h(
      "span.what",
      h("span.title", h("strong", one.run), h("span.muted", one.workflow)),
      one.reason && h("span.reason", clip(one.reason, 240)),
    ),
    h("span.by", one.actor),
    h("span.when", ago(one.started)),
  );

export const runs = {
  load: ({ query }) => call("flow list", { past: (Number(query.limit) || PAGE) + 1 }),

  render(data, { query }) {
    const limit = Number(query.limit) || PAGE;
    return view(
      "Runs",
      null,
      data.runs.length > 0
        ? h("div.card.rows", data.runs.slice(0, limit).map(row))
        : empty(
            "runs",
            "No workflow has run",
            "Each run shows here as a graph, node by node.",
            "accede flow run FILE",
          ),
      data.runs.length > limit && more("Show older ones", limit + 2 * PAGE),
    );
  },
};

function took({ attempts = [] }) {
  const ended = attempts.at(-1)?.ended;
  return ended && duration(new Date(ended) - new Date(attempts[0].started));
}

function nodeDetail(name, node) {
  const items = node.items ?? [];
  const awaited = [node, ...items].flatMap((one) => one.units ?? []).slice(0, ITEMS_SHOWN);
  const failures = (node.attempts ?? []).map(
    ({ error }, index) => error && h("p.prose", h("span.muted", `Attempt ${index + 1}: `), error),
  );
  const item = (one, index) => h("span.badge", { class: toneOf(one.state), title: one.state }, index);
  return h(
    "div.card.finding",
    { key: name },
    h(
      "div.line-up",
      h("strong", name),
      badge(node.state),
      meta(node.kind, node.effect, took(node), items.length > 0 && count(items.length, "item")),
    ),
    node.reason && h("p.prose", node.reason),
    failures,
    items.length > 0 && h("div.line-up", items.slice(0, ITEMS_SHOWN).map(item)),
    awaited.length > 0 &&
      meta(...awaited.map((unit) => ["waits for ", h("a.ref", { href: to("units", unit) }, unit)])),
    node.output !== null && json(node.output),
  );
}

export const run = {
  isBusy: (data) => data.state === "running",
  load: ({ parts: [id] }) => call("flow show", { id }),

  render(data, { query }) {
    const nodes = Object.entries(data.nodes).sort(([, one], [, other]) => one.position - other.position);
    const [chosen, node] =
      nodes.find(([name]) => name === query.node) ??
      nodes.find(([, { state }]) => ["failed", "waiting", "running"].includes(state)) ??
      nodes.at(-1);
    const columns = new Map();
    const boxes = nodes.map(([id, one]) => {
      columns.set(id, Math.max(0, ...(one.after ?? []).map((other) => columns.get(other) + 1)));
      const note = `${one.kind} · ${(one.state === "done" && took(one)) || one.state}`;
      return {
        id,
        column: columns.get(id),
        note,
        tone: toneOf(one.state),
        href: here({ node: id }),
        isCurrent: id === chosen,
      };
    });
    const edges = nodes.flatMap(([id, one]) =>
      (one.after ?? []).map((from) => ({
        from,
        to: id,
        tone: data.nodes[from].state === "done" && "passed",
      })),
    );
    return detail(
      back(to("runs"), "Runs"),
      data.run,
      badge(data.state),
      meta(
        data.workflow,
        `for ${data.actor}`,
        ["began ", ago(data.started)],
        data.finished && `took ${duration(new Date(data.finished) - new Date(data.started))}`,
      ),
      data.reason && h("div.callout.bad", h("p.prose", data.reason)),
      h("div.card.canvas", graph("The run's nodes", boxes, edges)),
      nodeDetail(chosen, node),
      data.output !== null && section("Output", json(data.output)),
    );
  },
};
