// What a view may ask of the page around it.

/** `redraw` renders what is loaded, and `refresh` loads it again first. app.js supplies both. */
export const screen = { me: null, notice: null, redraw() {}, async refresh() {} };

const asides = new Map();
let noticeTimer;

/** Loads something once for each `key`, beside the view's data. It has `value` or `problem` once it has come. */
export function aside(key, load) {
  if (!asides.has(key)) {
    const slot = { again: () => asides.delete(key) && screen.redraw() };
    asides.set(key, slot);
    load()
      .then(
        (value) => (slot.value = value),
        (problem) => (slot.problem = problem),
      )
      .then(() => screen.redraw());
  }
  return asides.get(key);
}

export const forgetAsides = () => asides.clear();

/** Says for a moment what was just done. */
export function announce(text) {
  screen.notice = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => {
    screen.notice = null;
    screen.redraw();
  }, 4000);
  screen.redraw();
}
