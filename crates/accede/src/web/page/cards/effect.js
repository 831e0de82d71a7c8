// An effect of which only an owner can say what became of it.

import { call } from "../api.js";
import { h } from "../dom.js";
import { badge, effectLink, meta, pairs, section, unitLink } from "../parts/basics.js";
import { kindOf, sends } from "../parts/effects.js";
import { count } from "../parts/words.js";
import { screen } from "../screen.js";

const UNKNOWN = [
  ["It happened", { done: true }, "It counts as done, and what waits behind it goes on."],
  [
    "Send it again",
    { not_done: true, retry: true },
    "Only if it did not happen: otherwise it happens twice.",
  ],
  [
    "Give it up",
    { not_done: true },
    "Only if it did not happen. Its cost goes back to the budget, and its task is taken back.",
  ],
];
const REVERSAL = [
  ["It is taken back", { done: true }, "The effect no longer stands, whoever saw to that."],
  ["Take it back", { not_done: true, retry: true }, "accede sends what is shown above."],
  ["Let it stand", { not_done: true }, "The effect stays as it is."],
];
const ASIDE = [
  ["Give it up", { not_done: true }, "Its cost goes back to the budget, and its task is taken back."],
];

/** Its label, its question, the advice on it, and the answers. */
function terms({ name, reverses, state }) {
  const look = "Look at the receiver before you answer.";
  if (state === "pending") return ["Not begun", `Is ${name} still wanted?`, "If so, do nothing.", ASIDE];
  if (reverses) return ["Reversal", `Is ${name} taken back?`, look, REVERSAL];
  return ["Unknown effect", `Did ${name} happen?`, look, UNKNOWN];
}

function open(effect) {
  const { id, name, attempts, reverses } = effect;
  const [, title, advice, options] = terms(effect);
  const choice = ([label, resolution], index) => ({
    label,
    style: index === options.length - 1 && "danger",
    perform: () => call("effect resolve", { id, attempts, ...resolution }),
    done: `Resolved ${id}`,
  });
  return {
    title,
    about: meta(
      effectLink(id),
      reverses && ["takes back ", effectLink(reverses)],
      ["of ", unitLink(effect.unit)],
      count(attempts, "attempt"),
    ),
    body: [
      h("div.callout.wary", h("div", h("strong", advice), h("p.prose", effect.reason))),
      section(
        attempts > 0 ? "What was sent" : "What would be sent",
        h(
          "div.card.act",
          h("div.line-up", h("strong", name), h("span.muted", kindOf(effect.sends)), badge(effect.class)),
          sends(effect.sends, effect.args),
        ),
        pairs(
          ["Key", effect.key && h("code", effect.key)],
          ["Receiver's key", h("code", effect.receiver_key)],
        ),
      ),
      section("What each answer does", pairs(...options.map(([label, , meaning]) => [label, meaning]))),
    ],
    choices: screen.me.owner ? options.map(choice).reverse() : [],
    remark: !screen.me.owner && "Only an owner can resolve it.",
  };
}

export const effectItem = (effect) => ({
  id: `effect/${effect.id}`,
  version: `${effect.attempts} ${effect.state}`,
  labels: [[terms(effect)[0], "bad"]],
  name: [effect.name, effect.key].filter(Boolean).join(" "),
  summary: effect.reason ?? "",
  open: () => open(effect),
});
