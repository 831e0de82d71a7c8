// The log, newest first, a page at a time.

import { call } from "../api.js";
import { h } from "../dom.js";
import { effectLink, empty, json, loaded, meta, pager, tabs, unitLink, view } from "../parts/basics.js";
import { clip, moment } from "../parts/words.js";
import { to } from "../route.js";
import { aside, screen } from "../screen.js";

const PAGE = 50;
const CLOCK = {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
};

const opened = new Set();

export const logTabs = (isEffects) =>
  tabs(["Entries", to("log"), !isEffects], ["Effects", to("log", "effects"), isEffects]);

/** The address of the page that begins with this entry. */
export const entryAddress = (number) => to("log", { until: number });

function line({ number, time, actor, text, units, effects }) {
  const ontoggle = ({ target }) => {
    opened[target.open ? "add" : "delete"](number);
    screen.redraw();
  };
  const whole = () =>
    loaded(
      aside(`entry ${number}`, () => call("log", { after: number - 1, limit: 1 })),
      ({ entries }) => json(entries[0]),
    );
  return h(
    "details",
    { key: number, ontoggle },
    h(
      "summary.row.logged",
      { "data-row": true },
      h("span.number", number),
      h("time", { datetime: time }, moment(time, CLOCK)),
      h("span.by", { class: actor.kind }, actor.name),
      h("span.what", clip(text, 240)),
      h("span.refs", effects.slice(0, 3).map(effectLink)),
    ),
    opened.has(number) &&
      h("div.unfolded", meta(...units.map(unitLink), ...effects.map(effectLink)), whole()),
  );
}

export const log = {
  load({ query }) {
    const until = Number(query.until);
    return call("log", {
      brief: true,
      ...(until ? { after: Math.max(0, until - PAGE), limit: Math.min(until, PAGE) } : { limit: PAGE }),
    });
  },

  render({ lines }, { query }) {
    const until = Number(query.until);
    const newer = until > 0 && (lines.at(-1)?.number === until ? entryAddress(until + PAGE) : to("log"));
    return view(
      "Log",
      [logTabs(false), until > 0 && h("a.button", { href: to("log") }, "Latest")],
      lines.length > 0
        ? h("div.card.rows", lines.toReversed().map(line))
        : empty("log", "The log is empty", "Every proposal, verdict and effect is recorded here."),
      pager(newer, lines[0]?.number > 1 && entryAddress(lines[0].number - 1)),
    );
  },
};
