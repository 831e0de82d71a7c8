// Findings, and units in a list.

import { h } from "../dom.js";
import { to } from "../route.js";
import { ago, badge, hints, meta, output, unitLink } from "./basics.js";
import { excerpt } from "./diff.js";
import { clip } from "./words.js";

/** The codes that a person answers in the inbox. */
export const ANSWERABLE = ["review-needed", "approval-needed", "policy-change"];

const tone = (finding, state) => (finding.severity === "block" && state !== "held" ? "bad" : "wary");

export function finding(one, state) {
  const places = one.locations.map(({ path, line }) => h("code", line ? `${path}:${line}` : path));
  return h(
    "div.finding.card",
    h(
      "div.line-up",
      badge(one.code, tone(one, state)),
      one.severity === "warn" && h("span.muted.small", "a warning"),
    ),
    h("p.prose", one.message),
    meta(...one.with.map((name) => ["with ", unitLink(name)]), ...places),
    one.output && output(one.output),
    one.change && [h("h3", `What ${one.with[0] ?? "the other unit"} changed`), excerpt(one.change)],
    hints(one.hints),
  );
}

/** `state` stands in for the unit's own, where more is known. */
export function unitRow(unit, state = unit.state) {
  const [first, ...others] = unit.findings.toSorted((one, other) =>
    one.severity.localeCompare(other.severity),
  );
  return h(
    "a.row.unit",
    { key: unit.unit, href: to("units", unit.unit), "data-row": true },
    h("span.state", badge(state)),
    h(
      "span.what",
      h("span.title", h("strong", unit.unit), unit.intent && h("span.muted", clip(unit.intent, 200))),
      first &&
        h(
          "span.reason",
          h("span.code", { class: tone(first, unit.state) }, first.code),
          clip(first.message, 240),
          others.length > 0 && ` (and ${others.length} more)`,
        ),
    ),
    h("span.by", unit.author),
    h("span.when", ago(unit.since)),
  );
}
