// Runs in an isolated world: it sees the page's DOM, but nothing that the page's scripts redefine.

const BEAT = 50; // milliseconds
const SPINNERS = "[aria-busy=true], [role=progressbar], [class*=spinner i], [class*=skeleton i]";
const PLACES =
  ":is(main, article, section, ul, ol, table, tbody, :is(div, p, pre)[id])" +
  ":not([aria-live], [id*=modal i], [id*=overlay i], [id*=portal i], [id*=toast i])";
const servedAt = document.URL;
const touched = new Set(); // the nodes whose children or text have changed since rows.js looked
let hasChanged = true;
let addedElements = 0;
let mostElements = 0;
let leavingFor = null;
let reloads = false;

const changes = new MutationObserver((records) => {
  hasChanged = true;
  for (const { target, addedNodes } of records) {
    touched.add(target);
    for (const node of addedNodes) addedElements += node instanceof Element;
  }
});
const watchedRoots = new WeakSet();
watch(document);

function watch(root) {
  if (watchedRoots.has(root)) return;
  watchedRoots.add(root);
  const what = { childList: true, characterData: true, attributeFilter: ["href", "src"] };
  changes.observe(root, { ...what, subtree: true });
}

// Shadow trees are watched from when they are first met here.
function* elementsUnder(root) {
  watch(root);
  for (const element of root.querySelectorAll("*")) {
    yield element;
    if (element.shadowRoot) yield* elementsUnder(element.shadowRoot);
  }
}

// hooks.js shares no variables with this world, only events. Returns whether it has said yes.
function tellHooks(type, target = window) {
  return !target.dispatchEvent(new Event(type, { cancelable: true, composed: true }));
}

const hasTimers = () => tellHooks("dcrawl:idle");
const countElements = () => [...elementsUnder(document)].length;

// Cancel navigations here. Refusing the request is too late, as the parser has stopped by then.
window.navigation?.addEventListener("navigate", (event) => {
  const { url, sameDocument } = event.destination;
  if (sameDocument || window !== top) return;
  event.preventDefault();
  if (event.navigationType === "reload") reloads = true;
  else if (/^https?:/.test(url) && !event.formData) leavingFor ??= url;
});

async function beat() {
  await new Promise((resolve) => setTimeout(resolve, BEAT));
  const state = { hasChanged, isBusy: hasTimers() || document.readyState !== "complete" };
  hasChanged = false;
  mostElements = Math.max(mostElements, countElements());
  return { ...state, mostElements };
}

const visibleText = () => document.body?.innerText.slice(0, 100_000) ?? "";

// Whether the page has a spinner, or an empty element that a script may be about to fill.
function hasEmptyPlace() {
  const isEmpty = (element) => !element.childElementCount && !element.textContent.trim();
  const isWaiting = (element) => element.matches(SPINNERS) || (element.matches(PLACES) && isEmpty(element));
  return [...elementsUnder(document)].some((element) => isWaiting(element) && element.checkVisibility());
}

function snapshot(maxBytes, showsRules) {
  reviewLastStep();
  const copy = document.documentElement && flatCopy(document.documentElement, new Map());
  if (copy) pinBase(copy);
  if (copy && showsRules) addRulesWithUrls(copy);
  const html = `<!DOCTYPE html>${copy?.outerHTML ?? ""}`;
  return { html: html.length > maxBytes ? null : html.toWellFormed(), leavingFor, reloads };
}

// An inert copy of an element as it is shown: shadow trees in place, and no `noscript`. `copies`
// gets the copy of each element. Lists have their dropped rows back, except for the list `bare`.
function flatCopy(root, copies, bare = null) {
  const inert = document.implementation.createHTMLDocument();
  const holder = inert.createDocumentFragment();
  const left = [[root, holder]];
  while (left.length) {
    const [node, parent] = left.pop();
    if (node.localName === "noscript") continue;
    if (node instanceof CDATASection) {
      parent.append(node.data); // XHTML's CDATA becomes text, since HTML has none
      continue;
    }
    const isSlot = node instanceof HTMLSlotElement;
    const clone = isSlot ? parent : parent.appendChild(inert.importNode(node, false));
    if (!isSlot && node instanceof Element) copies.set(node, clone);
    const assigned = isSlot ? node.assignedNodes() : [];
    const children = assigned.length ? assigned : (node.shadowRoot ?? node).childNodes;
    for (let i = children.length - 1; i >= 0; i--) left.push([children[i], clone]);
  }
  for (const list of dropped.keys()) {
    if (list !== bare && copies.has(list)) restoreRows(list, copies.get(list));
  }
  return holder.firstElementChild;
}

// A rule that a script has inserted, or a sheet that it has constructed, is in no element's text.
function addRulesWithUrls(copy) {
  const roots = [document, ...[...elementsUnder(document)].map((element) => element.shadowRoot)];
  const sheets = roots.flatMap((root) => (root ? [...root.styleSheets, ...root.adoptedStyleSheets] : []));
  const rules = [...new Set(sheets)].flatMap((sheet) => (sheet.href ? [] : [...sheet.cssRules]));
  const texts = rules.map((rule) => rule.cssText).filter((text) => /url\("(?!data:|#)/.test(text));
  if (!texts.length) return;
  const style = copy.ownerDocument.createElement("style");
  style.textContent = texts.join("\n").replaceAll("<", "\\3c ");
  (copy.querySelector("head") ?? copy).append(style);
}

// After pushState, relative links no longer start from the URL that was fetched.
function pinBase(copy) {
  if (document.URL.split("#")[0] === servedAt.split("#")[0]) return;
  const base = copy.querySelector("base[href]") ?? copy.ownerDocument.createElement("base");
  base.setAttribute("href", document.baseURI);
  (copy.querySelector("head") ?? copy).prepend(base);
}
