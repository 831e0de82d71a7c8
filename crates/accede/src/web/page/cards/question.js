// What another agent asks of a workflow's run.

import { call } from "../api.js";
import { h } from "../dom.js";
import { meta } from "../parts/basics.js";
import { to } from "../route.js";

function open({ run, workflow, node, text, takes_reply, turn }, form) {
  const perform = () =>
    call("flow resume", { id: run, turn, reply: takes_reply ? [`${node}=${form.text}`] : [] });
  return {
    title: `${node} of ${workflow} waits for you`,
    about: meta(["run ", h("a.ref", { href: to("runs", run) }, run)]),
    body: h("p.question.prose", text),
    field: takes_reply && "Your reply",
    choices: [
      {
        label: takes_reply ? "Reply" : "Ask the agent again",
        style: "primary",
        barred: takes_reply && !form.text.trim(),
        perform,
        done: `Resumed ${run}`,
      },
    ],
  };
}

export const questionItem = (question) => ({
  id: `run/${question.run}/${question.node}`,
  version: `${question.turn}`,
  labels: [["Question", "plain"]],
  name: question.run,
  summary: question.text,
  open: (form) => open(question, form),
});
