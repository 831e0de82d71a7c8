// What an effect sends, and effects in a list.

import { h } from "../dom.js";
import { to } from "../route.js";
import { badge } from "./basics.js";
import { clip } from "./words.js";

const KINDS = {
  http: "An HTTP request",
  run: "A command",
  sql: "A database transaction",
  smtp: "An email",
  mcp: "A call of an MCP tool",
  caller: "The agent's own code performs it",
};

/** The whole of it: nothing is cut, folded or scrolled out of sight. */
export function sends(preview, args) {
  const fields = preview?.fields ?? [{ name: "arguments", text: JSON.stringify(args) }];
  return h(
    "dl.wire",
    fields.map(({ name, text }) => [h("dt", name), h("dd", text)]),
  );
}

export const kindOf = (preview) => KINDS[preview?.kind] ?? "The policy cannot send this";

export const effectRow = (effect, isInOutbox = true) =>
  h(
    isInOutbox ? "a.row.unit" : "div.row.unit",
    { key: effect.id, href: isInOutbox && to("log", "effects", effect.id), "data-row": isInOutbox },
    h("span.state", badge(effect.state)),
    h(
      "span.what",
      h(
        "span.title",
        h("strong", effect.name),
        h("span.muted", clip(effect.key ?? JSON.stringify(effect.args), 200)),
      ),
      effect.reason && h("span.reason", clip(effect.reason, 240)),
    ),
    h("span.by", effect.unit),
    h("span.when", effect.id),
  );
