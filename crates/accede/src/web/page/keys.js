// The keyboard's shortcuts. None of them gives an answer: that takes a press of its button.

import { h } from "./dom.js";
import { to } from "./route.js";
import { SECTIONS } from "./views/index.js";

const KEYS = [
  ["1 – 7", "Go to a view"],
  ["j, k", "Next and previous row"],
  ["Enter", "Open the row"],
  ["/", "Search"],
  ["Tab", "Go through the buttons"],
  ["?", "Show these keys"],
];

export const keysDialog = () =>
  h(
    "dialog",
    { "aria-label": "Keys" },
    h("h2", "Keys"),
    h(
      "dl.pairs",
      KEYS.map(([key, what]) => [h("dt", h("kbd", key)), h("dd", what)]),
    ),
    h("button", { onclick: (event) => event.target.closest("dialog").close() }, "Close"),
  );

function step(by) {
  const rows = [...document.querySelectorAll("main [data-row]")];
  const from = rows.includes(document.activeElement)
    ? document.activeElement
    : rows.find((row) => row.ariaCurrent);
  const row = rows[Math.max(0, rows.indexOf(from) + by)];
  row?.focus();
  if (row?.dataset.row === "opens") row.click();
}

export function listenToKeys() {
  const actions = {
    j: () => step(1),
    k: () => step(-1),
    "/": () => document.querySelector("input[type=search]")?.focus(),
    "?": () => document.querySelector("dialog")?.showModal(),
    ...Object.fromEntries(SECTIONS.map(({ name }, index) => [index + 1, () => (location.hash = to(name))])),
  };
  addEventListener("keydown", (event) => {
    if (event.target.matches("textarea, input:not([type=checkbox])")) {
      if (event.key === "Escape") event.target.blur();
    } else if (Object.hasOwn(actions, event.key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      actions[event.key]();
    }
  });
}
