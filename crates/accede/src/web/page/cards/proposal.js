// A held proposal: its change, its claims, and all that a yes would send and spend.
//
// Like every item of the inbox, it has an `id`, a `version` that changes with anything that an answer rests on,
// and `open(form)`, which gives what to read and the choices.

import { call } from "../api.js";
import { h } from "../dom.js";
import { ago, badge, loaded, meta, pairs, section, unitLink } from "../parts/basics.js";
import { diff } from "../parts/diff.js";
import { kindOf, sends } from "../parts/effects.js";
import { ANSWERABLE, finding } from "../parts/findings.js";
import { amount, count, sentence, short } from "../parts/words.js";
import { to } from "../route.js";
import { aside, screen } from "../screen.js";

const LABELS = {
  review: ["Review", "busy"],
  approval: ["Approval", "wary"],
  "policy-change": ["Policy change", "bad"],
  trunk: ["Trunk", "bad"],
  worker: ["No worker", "bad"],
};

const spending = ({ amount: sum, unit, budget, remaining, estimate }) =>
  h(
    "div.cost",
    h("span.muted", estimate ? "Spends an estimated" : "Spends"),
    h("strong", amount(sum, unit)),
    h(
      "span.muted",
      "of ",
      h("a.ref", { href: to("budgets", budget) }, budget),
      remaining !== null && `, which has ${amount(remaining)} left`,
    ),
  );

function intended(one) {
  if (one.kind === "spend") return h("div.card.act", spending(one.cost));
  if (one.kind === "set") {
    return h(
      "div.card.act",
      h("div.line-up", h("strong", one.key), h("span.muted", "A value")),
      h(
        "dl.wire",
        h("dt", "from"),
        h("dd", JSON.stringify(one.from)),
        h("dt", "to"),
        h("dd", JSON.stringify(one.to)),
      ),
    );
  }
  return h(
    "div.card.act",
    h("div.line-up", h("strong", one.name), h("span.muted", kindOf(one.sends)), badge(one.class)),
    sends(one.sends, one.args),
    one.cost && spending(one.cost),
  );
}

function claims(list, form) {
  const onchange =
    (index) =>
    ({ target }) => {
      form.ticked[target.checked ? "add" : "delete"](index);
      screen.redraw();
    };
  return h(
    "div.card.claims",
    list.map((claim, index) =>
      h("label", h("input", { type: "checkbox", onchange: onchange(index) }), h("span.prose", claim)),
    ),
  );
}

function change(read) {
  const list = (items) =>
    items.length > 0 &&
    h(
      "ul",
      items.map((item) => h("li.prose", item)),
    );
  return [
    read.deleted_tests.length > 0 &&
      h("div.callout.bad", h("div", h("strong", "It deletes existing tests"), list(read.deleted_tests))),
    read.verified.length + read.not_verified.length > 0 &&
      section(
        "The author says",
        pairs(["Verified", list(read.verified)], ["Not verified", list(read.not_verified)]),
      ),
    section("Change", diff(read.head, read.diff)),
  ];
}

/** The diff of exactly the head that is answered for. */
async function readChange({ unit, head }) {
  const read = await call("review", { unit });
  if (read.head !== head) throw { message: `${unit} has made another proposal since.` };
  return read;
}

function choicesFor(proposal, form, isUnread) {
  const { unit, head, needs, terms, proposal: number } = proposal;
  const review = (accept) =>
    call("review", { unit, head, proposal: number, accept, reject: !accept, note: form.text.trim() || null });
  const approve = (deny) => call("approve", { unit, proposal: number, terms, deny });
  const [reviews, needsOwner] = [
    needs.includes("review"),
    needs.includes("approval") || needs.includes("policy-change"),
  ];
  const approves = needsOwner && screen.me.owner;
  const unticked = reviews ? (proposal.claims?.length ?? 0) - form.ticked.size : 0;
  const barred = isUnread || unticked > 0;
  const both = {
    label: "Accept and approve",
    style: "primary",
    barred,
    perform: () => approve(false).then(() => review(true)),
    done: `Accepted and approved ${unit}`,
  };
  const choices = reviews
    ? [
        { label: "Reject", style: "danger", perform: () => review(false), done: `Rejected ${unit}` },
        {
          label: approves ? "Accept only" : "Accept",
          style: !approves && "primary",
          barred,
          perform: () => review(true),
          done: `Accepted ${unit}`,
        },
        approves && both,
      ]
    : [
        approves && { label: "Deny", style: "danger", perform: () => approve(true), done: `Denied ${unit}` },
        approves && {
          label: "Approve",
          style: "primary",
          barred,
          perform: () => approve(false),
          done: `Approved ${unit}`,
        },
      ];
  const total = proposal.spends
    .map((cost) => `${cost.estimate ? "about " : ""}${amount(cost.amount, cost.unit)}`)
    .join(" and ");
  const remark =
    (unticked > 0 && `${count(unticked, "claim")} to confirm`) ||
    (needsOwner && !approves && "Only an owner can approve it.") ||
    (total && `Spends ${total} in all`) ||
    (!reviews &&
      (approves ? "Your answer covers this proposal only." : "It goes on by itself once that is mended."));
  return { choices: choices.filter(Boolean), remark, field: reviews && "A note for the author" };
}

function open(proposal, form) {
  const { unit, head, needs, intends, findings, question } = proposal;
  const read = head && aside(`change ${unit} ${proposal.proposal}`, () => readChange(proposal));
  const of = (code) => findings.filter((one) => one.code === code);
  const others = findings.filter(
    ({ code }) => !ANSWERABLE.includes(code) || (code === "review-needed" && of(code)[0].output),
  );
  const gate = (one) =>
    h(
      "div.callout.bad",
      h(
        "div",
        sentence(one.message),
        ".",
        one.locations.length > 1 && meta(...one.locations.map(({ path }) => h("code", path))),
      ),
    );
  const verdict = ({ by, accepted }) => `${accepted ? "accepted" : "rejected"} by ${by.name}`;
  return {
    title: proposal.intent ?? unit,
    about: meta(
      unitLink(unit),
      `by ${proposal.author}`,
      head && h("code", { title: head }, short(head)),
      proposal.task && `task ${proposal.task}`,
      ...(proposal.reviews ?? []).map(verdict),
      ago(proposal.since),
    ),
    body: [
      question && h("p.question.prose", question),
      of("policy-change").map(gate),
      others.map((one) => finding(one, "held")),
      intends.length > 0 &&
        section(
          "What a yes sends and spends",
          intends.map(intended),
          of("approval-needed").length > 0 &&
            h(
              "details.why",
              h("summary", "Why it needs approval"),
              of("approval-needed").map((one) => h("p.prose", one.message)),
            ),
        ),
      proposal.claims &&
        (needs.includes("review")
          ? section("Claims to confirm, which no check covers", claims(proposal.claims, form))
          : section(
              "Claims, which no check covers",
              h(
                "ul",
                proposal.claims.map((claim) => h("li.prose", claim)),
              ),
            )),
      read && loaded(read, change),
    ],
    ...choicesFor(proposal, form, read && !read.value),
  };
}

export function proposalItem(proposal) {
  const isQuestion = proposal.question && proposal.intends.length === 0;
  const costs = proposal.spends.map((cost) => amount(cost.amount, cost.unit));
  const acts = [...costs, ...new Set(proposal.intends.map(({ name, key }) => name ?? key))].filter(Boolean);
  return {
    id: `unit/${proposal.unit}`,
    version: `${proposal.terms} ${proposal.needs}`,
    labels: proposal.needs.map((need) => (isQuestion ? ["Question", "plain"] : LABELS[need])),
    name: proposal.unit,
    summary: isQuestion
      ? proposal.question
      : acts.join(" · ") || (proposal.intent ?? `by ${proposal.author}`),
    time: proposal.since,
    open: (form) => open(proposal, form),
  };
}
