// The units, a page at a time.

import { call } from "../api.js";
import { h } from "../dom.js";
import { empty, pager, search, tabs, view } from "../parts/basics.js";
import { unitRow } from "../parts/findings.js";
import { here, to } from "../route.js";

const PAGE = 50;

export const unitTabs = ({ tab = "", q }) =>
  tabs(
    ...[
      ["At work", ""],
      ["Past", "past"],
      ["Clashes", "clashes"],
    ].map(([label, name]) => [label, to("units", { tab: name, q }), name === tab]),
  );

export const units = {
  load: ({ query }) =>
    call("unit list", {
      past: query.tab === "past",
      matching: query.q,
      skip: Number(query.skip) || 0,
      limit: PAGE,
    }),

  render(data, { query }) {
    const skip = Number(query.skip) || 0;
    const nothing = () => {
      if (query.q)
        return empty("units", "No unit matches", "The search looks at names, intents, authors and states.");
      if (query.tab)
        return empty("units", "No past units", "Units come here once they are committed or withdrawn.");
      return empty(
        "units",
        "No unit is at work",
        "A unit is one worker's piece of work.",
        "accede start NAME",
      );
    };
    return view(
      "Units",
      [unitTabs(query), search("Search units", query.q)],
      data.units.length > 0
        ? h(
            "div.card.rows",
            data.units.map((unit) => unitRow(unit)),
          )
        : nothing(),
      pager(skip > 0 && here({ skip: Math.max(0, skip - PAGE) }), data.more && here({ skip: skip + PAGE })),
    );
  },
};
