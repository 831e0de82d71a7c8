// The small pieces that every view is made of.

import { h } from "../dom.js";
import { here, to } from "../route.js";
import { icon } from "./icons.js";
import { moment, sentence, since } from "./words.js";

const TONES = {
  good: ["committed", "done", "passed", "accepted", "current"],
  bad: ["returned", "failed", "rejected", "block", "disputed", "retracted", "missing"],
  wary: [
    "held",
    "waiting",
    "unknown",
    "warn",
    "stale",
    "flaky",
    "expired",
    "irreversible",
    "superseded",
    "estimate",
  ],
  busy: ["queued", "running", "sending", "publishing", "checking"],
};

export const toneOf = (state) => Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? "plain";

export const badge = (text, tone = toneOf(text)) => h("span.badge", { class: tone }, text);

export const unitLink = (name) => h("a.ref", { href: to("units", name) }, name);

export const effectLink = (id) => h("a.ref", { href: to("log", "effects", id) }, id);

export const ago = (time) => h("time", { datetime: time, title: moment(time) }, since(time));

export const json = (value) => h("pre.block", JSON.stringify(value, null, 2));

/** A command's output. The codes that colour it in a terminal say nothing here. */
export const output = (text) =>
  h("div.output", { tabindex: 0 }, h("pre", text.replace(/\x1b\[[0-9;]*[mK]|\r(?=\n)/g, "")));

/** Items of a line, with dots between. */
export const meta = (...items) =>
  h(
    "div.meta",
    items.filter(Boolean).map((item) => h("span", item)),
  );

/** Rows of `[name, value]`. Those with no value are left out. */
export const pairs = (...rows) =>
  h(
    "dl.pairs",
    rows
      .filter(([, value]) => value && value.length !== 0)
      .map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

export const section = (title, ...children) => h("section", { key: title }, h("h2", title), children);

export const view = (title, extras, ...children) =>
  h("div.view", { key: `view ${title}` }, h("div.heading", h("h1", title), extras), children);

export const back = (href, label) => h("a.back", { href }, icon("back"), label);

/** The view of one thing, with the way back to its list. */
export const detail = (way, title, badges, ...children) =>
  h("div.view", { key: `detail ${title}` }, way, h("div.heading.tight", h("h1", title), badges), children);

export const empty = (picture, title, text, command) =>
  h("div.empty", icon(picture), h("h2", title), h("p", text), command && h("code", command));

const COMMAND = /(?<=^|: |then )((?:accede|git) [^,;]*)/;

/** Next steps, with their commands. */
export function hints(list) {
  const piece = (text, index) => (index % 2 ? h("code", text) : text);
  const hint = (text) => h("li", sentence(text).split(COMMAND).map(piece));
  return list?.length > 0 && h("ul.hints", list.map(hint));
}

export const problemBox = (problem, ...extras) =>
  h("div.callout.bad", { role: "alert" }, h("div", sentence(problem.message), hints(problem.hints)), extras);

/** What `aside` has loaded, or else why not. */
export function loaded(slot, render) {
  if (slot.problem) return problemBox(slot.problem, h("button", { onclick: slot.again }, "Try again"));
  return slot.value ? render(slot.value) : h("p.loading", "Loading…");
}

/** Links of `[label, href, isCurrent]`. */
export const tabs = (...items) =>
  h(
    "div.tabs",
    items.map(([label, href, isCurrent]) => h("a", { href, "aria-current": isCurrent && "true" }, label)),
  );

/** The ways to the pages before and after, each an address or false. */
export const pager = (newer, older) =>
  (newer || older) &&
  h(
    "div.pager",
    newer && h("a.button", { href: newer }, "Newer"),
    older && h("a.button.older", { href: older }, "Older"),
  );

export const more = (text, limit) => h("div.pager", h("a.button", { href: here({ limit }) }, text));

let typing;

/** A field that keeps the address's `q`. */
export function search(label, value) {
  const oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(
      () => target.isConnected && location.replace(here({ q: target.value, skip: 0, limit: 0 })),
      200,
    );
  };
  return h("input", { type: "search", placeholder: label, "aria-label": label, value, oninput });
}
