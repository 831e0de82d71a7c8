// Making elements. Every string becomes a text node here, so nothing that an agent wrote can become markup.

const SVG = new Set(["svg", "g", "path", "rect", "line", "circle", "text", "title"]);

// Runs of one character that a reader cannot see, or that reorders or hides its neighbours.
const UNSEEN = /((?![\n\t ])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])\1*/gu;

function mark(run, character) {
  const code = character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  const count = run.length / character.length;
  return (character === "\r" ? "CR" : `U+${code}`) + (count > 1 ? ` ×${count}` : "");
}

function appendText(parent, text) {
  if (parent instanceof SVGElement)
    return parent.append(text.replace(UNSEEN, (run, one) => `⟨${mark(run, one)}⟩`));
  let end = 0;
  for (const found of text.matchAll(UNSEEN)) {
    parent.append(
      text.slice(end, found.index),
      h("span.unseen", { title: "An invisible character" }, mark(...found)),
    );
    end = found.index + found[0].length;
  }
  parent.append(text.slice(end));
}

/** `spec` is `tag.class.class`. Attributes and children that are false, null or undefined are left out. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.handlers = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name === "href" && !value.startsWith("#/")) throw new Error("a link must stay within the page");
    if (name.startsWith("on")) element[name] = element.handlers[name] = value;
    else if (name === "key") element.key = value;
    else if (name === "class") classes.push(value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child !== false && child != null && child !== "") appendText(element, String(child));
  }
  return element;
}

/** A costly part, which is built once for each `key` and then left alone. */
export function once(key, build) {
  return Object.assign(h("div.once", { key }), { build });
}

/** Makes `parent` hold these children. Nodes are kept where they can be, and with them focus, scrolling and typing. */
export function patch(parent, ...children) {
  patchChildren(parent, h("div", children));
  for (const element of parent.querySelectorAll(".once:empty")) element.append(element.build());
}

function patchChildren(parent, model) {
  const identity = (node) => `${node.nodeName} ${node.key ?? node.classList?.[0]}`;
  const old = Map.groupBy(parent.childNodes, identity);
  const wanted = [...model.childNodes].map((node) => {
    const kept = old.get(identity(node))?.shift();
    if (kept) patchNode(kept, node);
    return kept ?? node;
  });
  for (const nodes of old.values()) nodes.forEach((node) => node.remove());
  let place = parent.firstChild;
  for (const node of wanted) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function patchNode(node, model) {
  if (node instanceof Text) {
    if (node.data !== model.data) node.data = model.data;
    return;
  }
  if (node.build) return;
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    // What is open is the reader's choice.
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  for (const name of Object.keys({ ...node.handlers, ...model.handlers }))
    node[name] = model.handlers[name] ?? null;
  node.handlers = model.handlers;
  patchChildren(node, model);
}
