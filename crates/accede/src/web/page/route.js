// Addresses within the page: #/VIEW/PART/PART?NAME=VALUE

export function route() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const decode = (part) => new URLSearchParams(`part=${part}`).get("part");
  const [view, ...parts] = path.split("/").map(decode);
  return { view: view || "inbox", parts, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** The address of these parts. A last argument that is an object is the query. */
export function to(...parts) {
  const query =
    typeof parts.at(-1) === "object" ? Object.entries(parts.pop()).filter(([, value]) => value) : [];
  const path = parts.map((part) => encodeURIComponent(String(part).toWellFormed())).join("/");
  return `#/${path}${query.length ? `?${new URLSearchParams(query)}` : ""}`;
}

/** This address, with a changed query. */
export function here(changes) {
  const { view, parts, query } = route();
  return to(view, ...parts, { ...query, ...changes });
}
