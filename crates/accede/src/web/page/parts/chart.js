// A budget over time. Positions are percentages, so that it fills any width and its text keeps its size.

import { h } from "../dom.js";
import { amount, moment } from "./words.js";

const [TOP, BOTTOM] = [22, 196];

export function chart({ steps, seconds, limit, unit }) {
  const highest =
    Math.max(Number(limit), ...steps.flatMap((step) => [Number(step.amount), Number(step.spent)])) || 1;
  const y = (value) => BOTTOM - (Number(value) / highest) * (BOTTOM - TOP);
  const slots = Math.max(steps.length, 12);
  const x = (index) => `${(100 * index) / slots}%`;
  const level = (kind, value, from = 0, until = slots) =>
    h(`line.${kind}`, { x1: x(from), x2: x(until), y1: y(value), y2: y(value) });
  const day = { month: "short", day: "numeric" };
  const clock = { hour: "2-digit", minute: "2-digit", ...(seconds < 60 && { second: "2-digit" }) };
  const time = (step) => moment(step.from, seconds >= 10_800 ? day : clock);
  const column = (step, index) => {
    const bar = Number(step.amount) > 0 ? Math.max(2, BOTTOM - y(step.amount)) : 0;
    return h(
      "g.step",
      h(
        "title",
        `${moment(step.from)}: ${amount(step.amount, unit)}${step.spent === null ? "" : `, ${amount(step.spent)} in all`}`,
      ),
      h("rect.reach", { x: x(index), width: x(1), y: TOP, height: BOTTOM - TOP }),
      step.spent !== null && [
        h("rect.total", { x: x(index), width: x(1), y: y(step.spent), height: BOTTOM - y(step.spent) }),
        level("running", step.spent, index, index + 1),
        h("line.running", {
          x1: x(index),
          x2: x(index),
          y1: y(Math.max(0, step.spent - step.amount)),
          y2: y(step.spent),
        }),
      ],
      h("rect.bar", { x: x(index + 0.22), width: x(0.56), y: BOTTOM - bar, height: bar }),
    );
  };
  const labelled = steps.map(
    (step, index) =>
      index % Math.ceil(slots / 4) === 0 && h("text", { x: x(index), y: BOTTOM + 18 }, time(step)),
  );
  return h(
    "div.chart",
    h(
      "svg",
      { width: "100%", height: BOTTOM + 24, role: "img", "aria-label": "Spending over time" },
      level("grid", 0),
      level("grid", highest / 2),
      steps.map(column),
      level("limit", limit),
      h("text", { x: 0, y: y(limit) - 7 }, `Limit ${amount(limit, unit)}`),
      labelled,
    ),
    h("div.legend", h("span.charged", "Charged"), h("span.running", "Spent in all")),
  );
}
