// Building the page. Strings only ever become text nodes, so crawled text cannot become markup.

const SVG_TAGS = new Set(["svg", "path", "rect"]);

/** `el("td.number", {title: "…"}, child, …)`. False and null children are left out. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (isShown(value)) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...rest.flat(Infinity).filter(isShown));
  return node;
}

const isShown = (value) => value !== null && value !== undefined && value !== false;

/** A crawled URL. It is a link only if it is http or https. */
export function outLink(url, text = url) {
  if (!/^https?:\/\//.test(url)) return text;
  return el("a", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, text);
}

/**
 * Give `parent` these children by changing only what differs, so that focus, selection and scroll
 * survive a refresh. A node stays with its `data-key`, and keeps its first event handlers.
 */
export function patch(parent, ...children) {
  const wanted = [...el("div", children).childNodes];
  const keys = new Set(wanted.map(keyOf));
  const keyed = new Map();
  for (const old of [...parent.childNodes].filter(keyOf)) {
    if (keys.has(keyOf(old))) keyed.set(keyOf(old), old);
    else old.remove();
  }
  wanted.forEach((fresh, index) => {
    const here = parent.childNodes[index] ?? null;
    const old = keyOf(fresh) ? keyed.get(keyOf(fresh)) : !keyOf(here) && here;
    const node = old?.nodeName === fresh.nodeName ? update(old, fresh) : fresh;
    keyed.delete(keyOf(fresh));
    if (node === here) return;
    if (here && old === here) here.replaceWith(node);
    else parent.insertBefore(node, here);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

const keyOf = (node) => node?.dataset?.key;

function update(old, fresh) {
  if (old.isEqualNode(fresh)) return old;
  if (old.nodeType === Node.TEXT_NODE) return Object.assign(old, { data: fresh.data });
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patch(old, ...fresh.childNodes);
  return old;
}
