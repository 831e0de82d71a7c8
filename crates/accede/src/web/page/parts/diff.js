// A patch from git, file by file.

import { h, once } from "../dom.js";
import { count } from "./words.js";

/** Files begin closed once this many lines are shown, and a long one comes in pieces of this size. */
const LINES_AT_ONCE = 1500;

const KINDS = { "+": "added", "-": "removed" };

function parse(patch) {
  const files = [];
  let [file, before, after] = [null, 0, 0];
  for (const text of patch.split("\n")) {
    // Every line of a file's contents has a prefix, so none can pass for a header.
    if (text.startsWith("diff --git ") || !file) {
      file = {
        path: text.slice(11).replace(/^a\/(.*) b\/\1$/s, "$1"),
        lines: [],
        added: 0,
        removed: 0,
        inHunk: false,
      };
      files.push(file);
    } else if (text.startsWith("@@")) {
      [before, after] = (text.match(/-(\d+)\S* \+(\d+)/) ?? []).slice(1).map(Number);
      file.inHunk = true;
      file.lines.push({ kind: "note", text });
    } else if (!file.inHunk || text.startsWith("\\")) {
      if (!/^(index|---|\+\+\+) /.test(text)) file.lines.push({ kind: "note", text });
    } else if (text) {
      const kind = KINDS[text[0]] ?? "same";
      if (kind !== "same") file[kind]++;
      file.lines.push({
        kind,
        sign: text[0],
        text: text.slice(1),
        before: kind !== "added" && before++,
        after: kind !== "removed" && after++,
      });
    }
  }
  return files;
}

function piece(lines, start) {
  const row = ({ kind, before, after, sign, text }) =>
    h(
      "div.line",
      { class: kind },
      h("span.number", before),
      h("span.number", after),
      h("span.sign", sign),
      h("span.code", text),
    );
  const [end, onclick] = [start + LINES_AT_ONCE, ({ target }) => target.replaceWith(piece(lines, end))];
  return h(
    "div.lines",
    lines.slice(start, end).map(row),
    end < lines.length &&
      h("button", { onclick }, `Show more of the other ${count(lines.length - end, "line")}`),
  );
}

function build(patch) {
  let room = LINES_AT_ONCE;
  const show = ({ path, lines, added, removed }) => {
    const open = room > 0;
    const ontoggle = ({ target }) => target.children.length === 1 && target.append(piece(lines, 0));
    room -= lines.length;
    return h(
      "details.file",
      { open, ontoggle },
      h("summary", h("span.path", path), h("span.plus", `+${added}`), h("span.minus", `−${removed}`)),
      open && piece(lines, 0),
    );
  };
  return h("div.diff", patch ? parse(patch).map(show) : h("p.muted", "It changes no file."));
}

/** `key` names the patch: it is drawn again only when that changes. */
export const diff = (key, patch) => once(`diff ${key}`, () => build(patch));

/** Some lines of a patch, which need not be whole hunks. */
export function excerpt(text) {
  const line = (text) =>
    h("div.line", { class: !/^(---|\+\+\+|@@) /.test(text) ? KINDS[text[0]] : "note" }, h("span.code", text));
  return h("div.file.excerpt", text.split("\n").map(line));
}
