// The form that a visitor with no login gets.

import { h } from "./dom.js";
import { problemBox } from "./parts/basics.js";
import { brand } from "./shell.js";

export function loginForm(problem, enter) {
  const onsubmit = (event) => {
    event.preventDefault();
    enter(event.target.elements.token.value);
  };
  return h(
    "main.login",
    h(
      "form.card",
      { onsubmit },
      brand(),
      h("h1", "Log in"),
      problem && problemBox(problem),
      h("label", { for: "token" }, "Your token"),
      h("input", {
        id: "token",
        type: "password",
        autocomplete: "current-password",
        required: true,
        autofocus: true,
        placeholder: "accede_…",
      }),
      h("button.primary", "Log in"),
    ),
    h(
      "dl.help",
      h("dt", "In a team, an owner makes your token:"),
      h("dd", h("code", "accede token issue NAME --person")),
      h("dt", "Alone on this machine, you need none:"),
      h("dd", h("code", "accede serve --open")),
    ),
  );
}
