// The outbox, and where one effect came from.

import { call } from "../api.js";
import { h } from "../dom.js";
import {
  back,
  badge,
  detail,
  effectLink,
  empty,
  json,
  meta,
  more,
  section,
  unitLink,
  view,
} from "../parts/basics.js";
import { effectRow } from "../parts/effects.js";
import { amount, moment, short } from "../parts/words.js";
import { to } from "../route.js";
import { entryAddress, logTabs } from "./log.js";

const PAGE = 50;

export const effects = {
  load: ({ query }) => call("effect list", { limit: (Number(query.limit) || PAGE) + 1 }),

  render(data, { query }) {
    const limit = Number(query.limit) || PAGE;
    return view(
      "Log",
      logTabs(true),
      data.effects.length > 0
        ? h(
            "div.card.rows",
            data.effects
              .toReversed()
              .slice(0, limit)
              .map((one) => effectRow(one)),
          )
        : empty(
            "log",
            "No effect has been committed",
            "An effect is an action outside, which leaves only after the commit.",
          ),
      data.effects.length > limit && more("Show older ones", limit + 2 * PAGE),
    );
  },
};

function basis({ actor, permission, source }) {
  const why = source.grant
    ? `by grant ${source.grant}`
    : source === "owner"
      ? "as an owner"
      : "by the policy";
  return h("div", `${actor} may `, h("code", permission), ` ${why}`);
}

function provenance(data) {
  const step = (title, ...lines) => h("li", h("strong", title), h("div", lines));
  const read = ({ resource, version }) =>
    h("div", h("code", resource), ` at ${version ?? "the unit's base"}`);
  return h(
    "ol.trail",
    step(
      "Proposed",
      "in ",
      unitLink(data.unit),
      ` by ${data.actor}`,
      data.reverses && [", to take back ", effectLink(data.reverses)],
    ),
    step(
      "Versions",
      data.reads.map(read),
      data.commit && h("div", "with the code of ", h("code", short(data.commit))),
      !data.commit && data.reads.length === 0 && h("span.muted", "It declared no read."),
    ),
    data.authority.length > 0 && step("Authority", data.authority.map(basis)),
    data.approver &&
      step(
        "Approved",
        data.approver.owner
          ? `by ${data.approver.owner}`
          : `in advance, by approval ${data.approver.approval}`,
      ),
    data.budget &&
      step(
        "Cost",
        `${amount(data.amount)} of `,
        h("a.ref", { href: to("budgets", data.budget) }, data.budget),
      ),
    step(
      "Committed",
      `${moment(data.committed_at)}, in `,
      h("a.ref", { href: entryAddress(data.entry) }, `entry ${data.entry}`),
    ),
    data.sent_at && step("Sent", moment(data.sent_at), data.attempts > 1 && `, in attempt ${data.attempts}`),
    data.finished_at && step("Finished", moment(data.finished_at)),
  );
}

export const effect = {
  load: ({ parts: [, id] }) => call("effect show", { id }),

  render: (data) =>
    detail(
      back(to("log", "effects"), "Effects"),
      data.name,
      [
        badge(data.state),
        data.state === "unknown" &&
          h("a.button.primary", { href: to("inbox", "effect", data.id) }, "Resolve it"),
      ],
      meta(data.id, data.key, data.class),
      data.reason && h("div.callout.wary", h("p.prose", data.reason)),
      section("Provenance", h("div.card.padded", provenance(data))),
      h(
        "div.halves",
        section("Arguments", json(data.args)),
        data.result !== null && section("The receiver's answer", json(data.result)),
      ),
    ),
};
