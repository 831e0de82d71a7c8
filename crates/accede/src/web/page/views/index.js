// Which address shows which view.

import { empty } from "../parts/basics.js";
import { budgets } from "./budgets.js";
import { clashes } from "./clashes.js";
import { effect, effects } from "./effects.js";
import { fact, facts } from "./facts.js";
import { inbox } from "./inbox.js";
import { log } from "./log.js";
import { queue } from "./queue.js";
import { run, runs } from "./runs.js";
import { unit } from "./unit.js";
import { units } from "./units.js";

export const SECTIONS = [
  { name: "inbox", title: "Inbox", pick: () => inbox },
  { name: "queue", title: "Queue", pick: () => queue },
  {
    name: "units",
    title: "Units",
    pick: ([name], { tab }) => (name ? unit : tab === "clashes" ? clashes : units),
  },
  { name: "budgets", title: "Budgets", pick: () => budgets },
  { name: "log", title: "Log", pick: ([tab, id]) => (id ? effect : tab ? effects : log) },
  { name: "runs", title: "Runs", pick: ([id]) => (id ? run : runs) },
  { name: "facts", title: "Facts", pick: ([id]) => (id ? fact : facts) },
];

const nowhere = {
  load: async () => ({}),
  render: () => empty("warning", "There is no such view", "Choose one from the navigation."),
};

export const viewOf = ({ view, parts, query }) =>
  SECTIONS.find(({ name }) => name === view)?.pick(parts, query) ?? nowhere;
