// Searching the facts, and where one came from.

import { call } from "../api.js";
import { dispute } from "../cards/fact.js";
import { h } from "../dom.js";
import {
  ago,
  back,
  badge,
  detail,
  empty,
  meta,
  more,
  pairs,
  search,
  section,
  tabs,
  view,
} from "../parts/basics.js";
import { clip, count, short } from "../parts/words.js";
import { here, to } from "../route.js";

const PAGE = 25;

const marks = (one) =>
  ["disputed", "stale", "expired"].filter((mark) => one[mark]).map((mark) => badge(mark));

const about = (one) => meta(one.topic, count(one.sources, "source"), `confidence ${one.confidence}`);

const row = (one) =>
  h(
    "a.row.claim",
    { key: one.id, href: to("facts", one.id), "data-row": true },
    h("span.line-up", h("strong", one.title), marks(one)),
    h("span.muted", clip(one.body, 240)),
    about(one),
  );

export const facts = {
  load: ({ query }) =>
    call("fact recall", {
      query: query.q ?? "",
      stale: query.only === "stale",
      disputed: query.only === "disputed",
      limit: (Number(query.limit) || PAGE) + 1,
    }),

  render(data, { query }) {
    const limit = Number(query.limit) || PAGE;
    const filters = [
      ["All", ""],
      ["Stale", "stale"],
      ["Disputed", "disputed"],
    ].map(([label, only]) => [label, here({ only }), only === (query.only ?? "")]);
    const nothing =
      query.q || query.only
        ? empty("facts", "No fact matches", "Try other words, or look among all the facts.")
        : empty(
            "facts",
            "Nothing has been learned yet",
            "Agents write down what they find out, for all the others.",
            "accede fact learn --title TITLE --body TEXT",
          );
    return view(
      "Facts",
      [tabs(...filters), search("Search facts", query.q)],
      data.facts.length > 0 ? h("div.card.rows", data.facts.slice(0, limit).map(row)) : nothing,
      data.facts.length > limit && more("Show more", limit + 2 * PAGE),
    );
  },
};

/** An agent chose the reference, so even a URL is no link. */
const cited = (one) =>
  h(
    "div.cited",
    { class: `depth-${Math.min(one.depth, 4)}` },
    badge(one.state),
    h(
      "div",
      one.fact ? h("a.ref", { href: to("facts", one.fact.id) }, one.fact.title) : h("code", one.reference),
      one.since && h("div.muted.small", one.since),
    ),
  );

const change = (event) =>
  h(
    "li",
    h("strong", ago(event.time)),
    h("div", event.summary, meta(event.writer, h("code", short(event.commit)))),
  );

export const fact = {
  load: ({ parts: [id] }) => call("fact explain", { id }),

  render: (data) =>
    detail(
      back(to("facts"), "Facts"),
      data.title,
      [
        marks(data),
        data.retired && badge("retracted"),
        data.disputed && h("a.button.primary", { href: to("inbox", "fact", data.id) }, "Settle it"),
      ],
      about(data),
      [data.retired, ...(data.stale_because ?? [])].map(
        (reason) => reason && h("div.callout.wary", h("p.prose", reason)),
      ),
      h("p.lead.prose", data.body),
      pairs(
        ["Id", h("code", `${data.id}@${data.version}`)],
        ["Sort", [data.kind, data.type, data.origin].join(", ")],
        ["Observed by", data.evidence.join(", ")],
        ["Domains", data.domains?.join(", ")],
        ["Entities", data.entities?.join(", ")],
        ["Expires", data.expires],
        ["Cited by", data.cited_by.map((id) => h("div", h("a.ref", { href: to("facts", id) }, id)))],
      ),
      data.disputes && section("What stands against it", data.disputes.map(dispute)),
      data.provenance.length > 0 &&
        section("What it rests on", h("div.card.finding", data.provenance.map(cited))),
      section("History", h("div.card.padded", h("ol.trail", data.history.map(change)))),
    ),
};
