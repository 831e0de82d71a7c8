// What needs a person: a live list, and beside it the one item that is being read.
//
// That item is pinned. Whatever happens meanwhile, an answer goes with the version that the person has before them.

import { call } from "../api.js";
import { effectItem } from "../cards/effect.js";
import { factItem } from "../cards/fact.js";
import { proposalItem } from "../cards/proposal.js";
import { questionItem } from "../cards/question.js";
import { h } from "../dom.js";
import { ago, back, badge, empty, more, problemBox } from "../parts/basics.js";
import { clip } from "../parts/words.js";
import { route, to } from "../route.js";
import { announce, screen } from "../screen.js";

const PAGE = 50;
/** A click that was meant for the item before must not answer this one. */
const ARMED_AFTER = 500;

let [pin, pins, listed] = [null, 0, []];
addEventListener("hashchange", () => {
  const { view, parts } = route();
  if (view === "inbox" && (parts.join("/") !== pin?.item.id || !document.querySelector(".inbox"))) pin = null;
});

function pinTo(item) {
  const own = item && {
    item,
    // Each pin has its own elements, so that no tick or note is left over from another.
    key: `pin ${++pins}`,
    form: { ticked: new Set(), text: "" },
    isArmed: false,
    isBusy: false,
    problem: null,
  };
  pin = own;
  if (!own) return;
  setTimeout(() => {
    own.isArmed = true;
    screen.redraw();
  }, ARMED_AFTER);
}

const address = (item) => to("inbox", ...(item?.id.split("/") ?? []), route().query);

async function answer(own, index, { perform, done }) {
  [own.isBusy, own.problem] = [true, null];
  screen.redraw();
  own.problem = await perform().then(
    () => null,
    (problem) => problem,
  );
  await screen.refresh();
  own.isBusy = false;
  if (own.problem) return screen.redraw();
  if (pin === own) {
    const others = listed.filter(({ id }) => id !== own.item.id);
    const next = others[index] ?? others.at(-1);
    pin = null;
    if (route().view === "inbox") history.replaceState(null, "", address(next));
    screen.redraw();
    document.querySelector(".reading")?.focus();
  }
  announce(done);
}

function warning(current) {
  const onclick = () => {
    pinTo(current);
    if (!current) history.replaceState(null, "", address(null));
    screen.redraw();
  };
  return h(
    "div.callout.wary",
    { role: "alert" },
    h("div", current ? "This has changed since you opened it." : "This no longer waits for you."),
    h("button", { onclick }, current ? "Show it as it is now" : "Go on"),
  );
}

function reading(items) {
  const own = pin;
  const index = items.findIndex(({ id }) => id === own.item.id);
  const isStale = items[index]?.version !== own.item.version;
  if (!isStale) own.item = items[index];
  const { item, form, problem } = own;
  const { title, about, body, field, choices, remark } = item.open(form);
  const button = (choice) =>
    h(
      "button",
      {
        class: choice.style,
        disabled: Boolean(choice.barred) || isStale || own.isBusy || !own.isArmed,
        onclick: () => answer(own, index, choice),
      },
      choice.label,
    );
  const oninput = ({ target }) => {
    form.text = target.value;
    screen.redraw();
  };
  const lost = {
    message:
      "No answer came, so yours may or may not have been recorded. This item shows which, once the server is back.",
  };
  return h(
    "article.reading",
    { key: own.key, tabindex: -1, "aria-busy": own.isBusy && "true" },
    h(
      "div.sheet",
      back(address(null), "Inbox"),
      h("header", h("div.line-up", badges(item)), h("h1", title), about),
      body,
    ),
    h(
      "div.answer",
      problem &&
        problemBox(
          problem.status === 0
            ? lost
            : { message: `${problem.status < 500 ? "Refused" : "It failed"}: ${problem.message}` },
        ),
      isStale && !own.isBusy && warning(items[index]),
      h(
        "div.choices",
        field && h("input", { type: "text", placeholder: field, "aria-label": field, oninput }),
        h("span.remark", remark),
        choices.map(button),
      ),
    ),
  );
}

function absent() {
  const words = empty(
    "check",
    "This does not wait for you",
    "It was answered, or it waits for someone else.",
  );
  return h("div.reading", h("div.sheet", back(address(null), "Inbox"), words));
}

const badges = (item) => item.labels.map((label) => badge(...label));

const entry = (item) =>
  h(
    "a.entry",
    {
      key: item.id,
      href: address(item),
      "data-row": "opens",
      "aria-current": item.id === pin?.item.id && "true",
    },
    h("span.line-up", badges(item), item.time && ago(item.time)),
    h("strong", clip(item.name, 120)),
    h("span.summary", clip(item.summary, 160)),
  );

export const inbox = {
  load: ({ parts, query }) => call("inbox", { limit: Number(query.limit) || PAGE, including: parts[1] }),

  render(data, loadedFor) {
    // Choosing another item need not wait for a load.
    const { parts, query } = route().view === "inbox" ? route() : loadedFor;
    const items = [
      ...data.proposals.map(proposalItem),
      ...data.effects.map(effectItem),
      ...data.questions.map(questionItem),
      ...data.facts.map(factItem),
    ];
    listed = items;
    if (!pin) pinTo(parts.length > 0 ? items.find(({ id }) => id === parts.join("/")) : items[0]);
    const trouble =
      data.problem &&
      problemBox({ ...data.problem, message: `The facts could not be read: ${data.problem.message}` });
    if (!pin && items.length === 0) {
      return h(
        "div.view",
        trouble,
        empty(
          "check",
          "Nothing needs you",
          "Reviews, approvals, unknown effects, questions and disputed facts appear here as they come.",
        ),
      );
    }
    return h(
      "div.inbox",
      { class: parts.length > 0 && "chosen" },
      h(
        "div.entries",
        h("div.heading", h("h1", "Inbox"), h("span.muted", `${data.total} waiting`)),
        trouble,
        items.map(entry),
        items.length < data.total && more("Show more", (Number(query.limit) || PAGE) + PAGE),
      ),
      pin ? reading(items) : absent(),
    );
  },
};
