// One unit: its findings, its effects and its change.

import { call } from "../api.js";
import { h } from "../dom.js";
import { ago, back, badge, detail, loaded, meta, pairs, section, unitLink } from "../parts/basics.js";
import { diff } from "../parts/diff.js";
import { effectRow } from "../parts/effects.js";
import { ANSWERABLE, finding } from "../parts/findings.js";
import { short } from "../parts/words.js";
import { to } from "../route.js";
import { aside } from "../screen.js";

export const unit = {
  load: ({ parts: [name] }) => call("status", { unit: name }),

  render(data) {
    const { unit: name, state, head, findings, effects } = data;
    const code = (text) => text && h("code", text);
    const review = ({ by, accepted, note }) =>
      h("div", badge(accepted ? "accepted" : "rejected"), ` by ${by.name}`, note && h("p.prose", note));
    const waits = state === "held" && findings.some((one) => ANSWERABLE.includes(one.code));
    return detail(
      back(to("units"), "Units"),
      name,
      [badge(state), waits && h("a.button.primary", { href: to("inbox", "unit", name) }, "Answer it")],
      meta(`by ${data.author}`, [`${state} `, ago(data.since)]),
      data.intent && h("p.lead.prose", data.intent),
      pairs(
        ["Head", code(head && short(head))],
        ["Landed as", code(data.commit && short(data.commit))],
        ["Branch", code(data.branch)],
        ["Task", data.task],
        ["Parent", data.parent && unitLink(data.parent)],
        ["Uncommitted paths", data.uncommitted],
        ["Claims", data.claims?.map((claim) => h("p.prose", claim))],
        ["Reviews", data.reviews?.map(review)],
      ),
      findings.length > 0 &&
        section(
          "Findings",
          findings.map((one) => finding(one, state)),
        ),
      effects.length > 0 &&
        section(
          "Effects",
          h(
            "div.card.rows",
            effects.map((effect) => effectRow(effect, state === "committed")),
          ),
        ),
      head &&
        section(
          "Change",
          loaded(
            aside(`change ${head}`, () => call("review", { unit: name })),
            (read) => diff(read.head, read.diff),
          ),
        ),
    );
  },
};
