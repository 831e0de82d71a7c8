// Hearing of each new entry in the log.

import { events } from "./api.js";

const RETRY = 1500;

let listening;

/** Calls `news` when the log grows, and when the stream begins or breaks. A hidden tab gives its connection back. */
export function follow(news) {
  listening?.abort();
  if (!news || document.hidden) return;
  listening = new AbortController();
  listen(news, listening.signal);
}

async function listen(news, signal) {
  while (!signal.aborted) {
    try {
      const reader = (await events(signal)).body.getReader();
      while (!(await reader.read()).done) news();
    } catch {
      // The next load finds out what is wrong, and says so.
    }
    if (!signal.aborted) news();
    await new Promise((resolve) => setTimeout(resolve, RETRY));
  }
}
