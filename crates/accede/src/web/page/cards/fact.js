// A fact that is in dispute.

import { call } from "../api.js";
import { h } from "../dom.js";
import { meta, section } from "../parts/basics.js";
import { count } from "../parts/words.js";
import { to } from "../route.js";

const factLink = (id, text = id) => h("a.ref", { href: to("facts", id) }, text);

/** One thing that stands against a fact. */
export function dispute(one) {
  if (one.kind === "retired") return h("div.card.claim", h("p.prose", one.message));
  if (one.kind === "text")
    return h(
      "div.card.claim",
      h("strong", one.title),
      h("p.prose", one.body),
      meta("another text for it", ...one.evidence),
    );
  return h(
    "div.card.claim",
    h("strong", factLink(one.id, one.title)),
    h("p.prose", one.body),
    meta(`contradicts it, says ${one.by}`, one.reason),
  );
}

function choicesFor({ id, version, disputes }, form) {
  const retract = (label, fact) => ({
    label,
    style: "danger",
    perform: () => call("fact retract", { ...fact, reason: form.text }),
    done: "Retracted the fact",
  });
  const settle = (label, text) => ({
    label,
    perform: () => call("fact update", { id, version, settle: true, ...text }),
    done: "Settled the dispute",
  });
  const bothHold = (label, rival) => {
    const different = [`${id}@${version}`, `${rival.id}@${rival.version}`];
    return {
      label,
      perform: () => call("fact review", { different, reason: form.text, limit: 0 }),
      done: "Settled the dispute",
    };
  };
  const against = (one, index) => {
    const other = disputes.length > 1 ? `number ${index + 1}` : "the other";
    if (one.kind === "text") return settle(`Take ${other}`, { title: one.title, body: one.body });
    if (one.kind === "retired") return [];
    return [
      retract(`Retract ${other}`, { id: one.id, version: one.version }),
      bothHold(disputes.length > 1 ? `It holds beside ${other}` : "Both hold", one),
    ];
  };
  const keep = disputes.some(({ kind }) => kind !== "contradiction")
    ? [{ ...settle("It holds"), style: "primary" }]
    : [];
  return [retract("Retract it", { id, version }), ...disputes.flatMap(against), ...keep];
}

function open(fact, form) {
  return {
    title: "Does this hold?",
    about: meta(factLink(fact.id), fact.topic),
    body: [
      h(
        "div.card.claim",
        h("strong", fact.title),
        h("p.prose", fact.body),
        meta(count(fact.sources, "source"), `confidence ${fact.confidence}`),
      ),
      section("What stands against it", fact.disputes.map(dispute)),
    ],
    field: "Why, for the record",
    choices: choicesFor(fact, form),
  };
}

export const factItem = (fact) => ({
  id: `fact/${fact.id}`,
  version: `${fact.version} ${JSON.stringify(fact.disputes)}`,
  labels: [["Disputed fact", "plain"]],
  name: fact.title,
  summary: fact.disputes.map((one) => `Against: ${one.title ?? one.message}`).join("; "),
  open: (form) => open(fact, form),
});
