// The queue as it moves, and its checks.

import { call } from "../api.js";
import { h } from "../dom.js";
import { ago, badge, empty, meta, more, output, problemBox, section, view } from "../parts/basics.js";
import { unitRow } from "../parts/findings.js";
import { amount, duration, short } from "../parts/words.js";

const PAGE = 25;

const figure = (number, label) => h("div.card.figure", h("span.muted", label), h("strong", amount(number)));

function finished(check) {
  const row = [
    h("span.state", badge(check.flaky ? "flaky" : check.passed ? "passed" : "failed")),
    h(
      "span.what",
      h(
        "span.title",
        h("strong", check.name),
        h("span.muted", `${check.ending} on tree ${short(check.tree)}`.trim()),
      ),
    ),
    h("span.by", duration(check.milliseconds)),
    h("span.when", ago(check.time)),
  ];
  const key = check.entry;
  return check.output
    ? h(
        "details",
        { key, open: true },
        h("summary.row.unit", { "data-row": true }, row),
        output(check.output),
      )
    : h("div.row.unit", { key }, row);
}

const running = (job) =>
  h(
    "div",
    { key: `${job.name} ${job.label}` },
    h(
      "div.row.unit",
      h("span.state", badge(job.waiting ? "waiting" : "running")),
      h("span.what", h("span.title", h("strong", job.name), h("span.muted", `on ${job.label}`))),
      h("span.by", job.worker ?? (job.waiting ? "for a worker" : "on the server")),
      h("span.when", duration(Date.now() - new Date(job.since))),
    ),
    job.output && output(job.output),
  );

export const queue = {
  isBusy: (data) => data.queued_total + data.jobs.length > 0,

  async load({ query }) {
    const [units, activity] = await Promise.all([
      call("unit queue", { limit: Number(query.limit) || PAGE }),
      call("jobs"),
    ]);
    return { ...units, ...activity };
  },

  render(data, { query }) {
    const { jobs, workers, publishing } = data;
    const checked = new Set(jobs.flatMap((job) => (job.waiting ? [] : job.units)));
    const stateOf = ({ unit, state }) =>
      publishing.includes(unit) ? "publishing" : checked.has(unit) && state === "queued" ? "checking" : state;
    const list = (title, units, total) =>
      total > 0 &&
      section(
        title,
        h(
          "div.card.rows",
          units.map((unit) => unitRow(unit, stateOf(unit))),
        ),
        units.length < total &&
          more(`Show more of the ${amount(total)}`, (Number(query.limit) || PAGE) + 4 * PAGE),
      );
    return view(
      "Queue",
      data.tip && meta([`${data.trunk} is at `, h("code", short(data.tip))]),
      h(
        "div.figures.counts",
        figure(data.queued_total, "Queued"),
        figure(jobs.filter((job) => !job.waiting).length, "Running"),
        figure(data.held_total, "Held"),
        workers.length > 0 && figure(workers.length, "Workers"),
      ),
      data.problem && problemBox(data.problem),
      jobs.length > 0 && section("Running now", h("div.card.rows", jobs.map(running))),
      data.queued_total + data.held_total === 0 &&
        empty(
          "queue",
          "The queue is empty",
          "Proposals wait here, oldest first, while they are checked together.",
          "accede submit",
        ),
      list("Queued, oldest first", data.queued, data.queued_total),
      list("Held", data.held, data.held_total),
      data.checks.length > 0 && section("Latest checks", h("div.card.rows", data.checks.map(finished))),
    );
  },
};
