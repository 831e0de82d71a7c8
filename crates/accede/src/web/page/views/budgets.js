// The budgets, and one of them over time.

import { call } from "../api.js";
import { h } from "../dom.js";
import { ago, badge, empty, section, tabs, unitLink, view } from "../parts/basics.js";
import { chart } from "../parts/chart.js";
import { amount, duration } from "../parts/words.js";
import { here, to } from "../route.js";

const SPANS = [
  ["Hour", "1h"],
  ["Day", "1d"],
  ["Week", "7d"],
  ["Month", "30d"],
  ["All", ""],
];
const SPENDERS_SHOWN = 10;

function gauge(part, whole, tone) {
  const percent = Math.min(100, (100 * part) / whole || 0);
  return h(
    "svg.gauge",
    { class: tone, "aria-hidden": "true" },
    h("rect.filled", { width: `${percent}%`, height: "100%" }),
  );
}

function tile({ budget, limit, spent, remaining, unit, renews }, current, query) {
  const used = spent / limit;
  return h(
    "a.card.figure",
    {
      key: budget,
      href: to("budgets", budget, query),
      "data-row": "opens",
      "aria-current": budget === current && "true",
    },
    h("span.name", budget),
    h("span", h("strong", amount(remaining)), h("span.muted", ` ${unit ?? ""} left`)),
    gauge(spent, limit, used >= 1 ? "bad" : used >= 0.8 && "wary"),
    h(
      "span.muted.small",
      `${amount(spent)} of ${amount(limit)} spent`,
      renews && `, renews in ${duration(new Date(renews) - Date.now())}`,
    ),
  );
}

function overTime(history, span = "") {
  const spenders = Object.entries(history.by_actor ?? {})
    .sort(([, one], [, other]) => other - one)
    .slice(0, SPENDERS_SHOWN);
  const spender = ([name, sum]) =>
    h("div.row.sum", h("span.name", name), gauge(sum, spenders[0][1]), h("span.amount", amount(sum)));
  const charge = (one) =>
    h(
      "div.row.sum",
      h("span.name", one.actor, " ", h("span.small", unitLink(one.unit))),
      h("span.when", one.estimate && badge("estimate"), " ", ago(one.at)),
      h("span.amount", amount(one.amount)),
    );
  return [
    h(
      "div.card.padded",
      h(
        "div.heading",
        h("h2", history.budget),
        tabs(...SPANS.map(([label, name]) => [label, here({ for: name }), name === span])),
      ),
      chart(history),
    ),
    history.latest.length > 0 &&
      h(
        "div.halves",
        section("Who spent most", h("div.card.rows", spenders.map(spender))),
        section("Latest charges", h("div.card.rows", history.latest.map(charge))),
      ),
  ];
}

export const budgets = {
  async load({ parts, query }) {
    const { budgets: all } = await call("budget list");
    const name = parts[0] ?? all[0]?.budget;
    return { all, history: name && (await call("budget history", { name, for: query.for })) };
  },

  render: ({ all, history }, { query }) =>
    view(
      "Budgets",
      null,
      history
        ? [
            h(
              "div.figures",
              all.map((one) => tile(one, history.budget, query)),
            ),
            overTime(history, query.for),
          ]
        : empty(
            "budgets",
            "There is no budget",
            "A budget caps what all agents may spend together.",
            "accede budget set NAME AMOUNT",
          ),
    ),
};
