// Line drawings on a grid of 20.

import { h } from "../dom.js";

const PATHS = {
  inbox: "M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
  queue: "M3 5h14M3 10h9M3 15h6M14 12l3 3-3 3",
  units: "M10 2.5l7 3.5v8l-7 3.5L3 14V6zM3 6l7 3.5L17 6M10 9.5v8",
  budgets: "M3 3v14h14M7 13v-2M11 13V8M15 13V5",
  log: "M5 2.5h10v15H5zM8 6.5h4M8 10h4M8 13.5h2",
  runs: "M2.5 8h4v4h-4zM13.5 3h4v4h-4zM13.5 13h4v4h-4zM6.5 10c4 0 3-5 7-5M6.5 10c4 0 3 5 7 5",
  facts: "M10 5C8 3.5 5 3.5 3 4v11.5c2-.5 5-.5 7 1 2-1.5 5-1.5 7-1V4c-2-.5-5-.5-7 1zM10 5v11.5",
  check: "M4 10.5l4 4 8-9",
  warning: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.01",
  theme: "M16.5 11.5a7 7 0 1 1-8-8 5.5 5.5 0 0 0 8 8z",
  leave: "M8 3.5H4v13h4M9 10h8M14 7l3 3-3 3",
  keys: "M2.5 5h15v10h-15zM6 8.5v.01M10 8.5v.01M14 8.5v.01M7 12h6",
  back: "M12 4l-6 6 6 6",
};

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, h("path", { d: PATHS[name] }));
