// What surrounds every view: the navigation, the person, and the state of the connection.

import { h } from "./dom.js";
import { keysDialog } from "./keys.js";
import { empty, problemBox } from "./parts/basics.js";
import { icon } from "./parts/icons.js";
import { route, to } from "./route.js";
import { screen } from "./screen.js";
import { SECTIONS } from "./views/index.js";

const THEME = "accede-theme";

function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark";
  setTheme(theme);
  // A return to the system's theme goes on following the system.
  if (theme === system) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, theme);
}

setTheme(localStorage.getItem(THEME));

export const brand = () =>
  h("span.brand", h("img", { src: "/page/icon.svg", alt: "", width: 24, height: 24 }), "accede");

const tool = (name, label, onclick) =>
  h("button.tool", { class: name, title: label, "aria-label": label, onclick }, icon(name));

function outage(problem, hasContent) {
  const heading = problem.status === 0 ? "The server does not answer." : "The server cannot do its work.";
  const rest = hasContent ? "What you see may be out of date. Trying again…" : "Trying again…";
  return h(
    "div.outage",
    { role: "alert" },
    icon("warning"),
    h("div", h("strong", heading), ` ${rest}`, problem.status !== 0 && h("div.small", problem.message)),
  );
}

export function shell({ content, problem, waiting, isMoving, leave }) {
  const [current, me] = [route().view, screen.me];
  const isOutage = problem && (problem.status === 0 || problem.status >= 429);
  const section = SECTIONS.find(({ name }) => name === current);
  document.title = `${waiting ? `(${waiting}) ` : ""}${section?.title ?? "Not found"} · ${me?.project ?? "accede"}`;
  const link = ({ name, title }) =>
    h(
      "a",
      { href: to(name), "aria-current": name === current && "page" },
      icon(name),
      h("span", title),
      name === "inbox" && waiting > 0 && h("span.count", waiting),
    );
  return h(
    "div.shell",
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to the content"),
    h("header.top", brand(), h("span.project", me?.project)),
    h("nav", { "aria-label": "Views" }, SECTIONS.map(link)),
    h(
      "footer.account",
      h(
        "div.who",
        h("span.name", me?.name),
        h(
          "span.link",
          { class: isOutage && "down" },
          isOutage ? "Offline" : me && `Live${me.owner ? " · owner" : ""}`,
        ),
      ),
      tool("keys", "Keys", () => document.querySelector("dialog").showModal()),
      tool("theme", "Switch between light and dark", switchTheme),
      tool("leave", "Log out", leave),
    ),
    h(
      "div.stage",
      isOutage && outage(problem, content),
      h(
        "main",
        { tabindex: -1, "aria-busy": isMoving && "true" },
        problem && !isOutage && h("div.view", problemBox(problem)),
        content ??
          (isOutage &&
            empty("warning", "Nothing to show yet", "This view loads as soon as the server is back.")),
      ),
    ),
    h(
      "div.notices",
      { role: "status" },
      screen.notice && h("div.notice", icon("check"), h("span", screen.notice)),
    ),
    keysDialog(),
  );
}
