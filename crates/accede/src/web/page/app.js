// Keeps the view of the current address loaded and drawn.
//
// A view has `load(route)`, which calls operations, and `render(data, route)`, which makes elements of the answers.
// While its `isBusy(data)` holds, things change with no entry in the log, and it is loaded every second.

import { call, hasLogin, logIn, logOut, whoAmI } from "./api.js";
import { patch } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { follow } from "./live.js";
import { loginForm } from "./login.js";
import { route } from "./route.js";
import { announce, forgetAsides, screen } from "./screen.js";
import { shell } from "./shell.js";
import { viewOf } from "./views/index.js";

const EVERY = 10_000;
const EVERY_IF_BUSY = 1000;
const RETRY = 2000;
const [SHORTEST_REST, PATIENCE] = [150, 20_000];

const root = document.getElementById("page");
const state = { shown: null, problem: null, waiting: 0, isMoving: false, loginProblem: null };
let [turn, loading, isBehind, restUntil, timer] = [0, false, false, 0, undefined];

screen.redraw = () => {
  if (!hasLogin()) return patch(root, loginForm(state.loginProblem, enter));
  patch(
    root,
    shell({ ...state, content: state.shown?.view.render(state.shown.data, state.shown.route), leave }),
  );
};

screen.refresh = async () => {
  clearTimeout(timer);
  if (!hasLogin()) return begin();
  const [own, started, place] = [++turn, performance.now(), route()];
  const view = viewOf(place);
  [loading, isBehind] = [true, false];
  timer = setTimeout(stalled, PATIENCE);
  const count = place.view === "inbox" ? null : call("inbox", { limit: 0 });
  const [loaded] = await Promise.allSettled([Promise.all([view.load(place), count, screen.me ?? whoAmI()])]);
  if (own !== turn) return;
  loading = false;
  if (!hasLogin()) return begin();
  if (state.shown?.view !== view) forgetAsides();
  const isSame = state.shown?.view === view && `${state.shown.route.parts}` === `${place.parts}`;
  if (loaded.value) {
    const [data, inbox, me] = loaded.value;
    [state.shown, state.waiting, screen.me] = [{ view, data, route: place }, (inbox ?? data).total, me];
  } else if (!isSame) state.shown = null;
  [state.problem, state.isMoving] = [loaded.reason, false];
  screen.redraw();
  if (!isSame) document.querySelector("main").scrollTop = 0;
  // A busy log or a slow view takes no more than a quarter of the server's time.
  const took = performance.now() - started;
  restUntil = performance.now() + Math.min(PATIENCE, Math.max(SHORTEST_REST, 3 * took));
  schedule(isBehind ? 0 : state.problem ? RETRY : view.isBusy?.(state.shown.data) ? EVERY_IF_BUSY : EVERY);
};

/** The load goes on, but what is shown is no longer live. */
function stalled() {
  state.problem = { status: 0 };
  screen.redraw();
}

function schedule(delay) {
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(screen.refresh, Math.max(delay, restUntil - performance.now()));
}

function news() {
  isBehind = true;
  if (!loading) schedule(0);
}

function begin() {
  follow(hasLogin() && news);
  if (hasLogin()) return screen.refresh();
  clearTimeout(timer);
  if (screen.me) state.loginProblem = { message: "Your login has ended." };
  forgetAsides();
  [turn, state.shown, state.problem, screen.me, document.title] = [turn + 1, null, null, null, "accede"];
  screen.redraw();
}

async function enter(proof, explain = (problem) => problem) {
  state.loginProblem = await logIn(proof).then(() => null, explain);
  screen.me = null;
  begin();
}

function leave() {
  const left = () => {
    [screen.me, state.loginProblem] = [null, null];
    begin();
  };
  logOut().then(left, (problem) => announce(`You are still logged in. ${problem.message}`));
}

function move() {
  state.isMoving = true;
  screen.redraw();
  screen.refresh();
}

/** Logs in if the address is a login link, and otherwise does `otherwise`. */
function arrive(otherwise) {
  const code = location.hash.match(/^#login=(.*)/)?.[1];
  if (code === undefined) return otherwise();
  history.replaceState(null, "", "/");
  const used = {
    message: "This link was used already, or is too old.",
    hints: ["for a new one, start again: accede serve --open"],
  };
  enter(code, (problem) => (problem.status === 401 ? used : problem));
}

addEventListener("hashchange", () => arrive(move));
document.addEventListener("visibilitychange", () => (document.hidden ? follow(null) : begin()));
listenToKeys();
arrive(begin);
