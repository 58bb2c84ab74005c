// Runs in an isolated world: it sees the page's DOM, but nothing that the page's scripts redefine.

const BEAT = 50; // milliseconds
const servedAt = document.URL;
let hasChanged = true;
let mostElements = 0;
let leavingFor = null;

new MutationObserver(() => (hasChanged = true)).observe(document, {
  subtree: true,
  childList: true,
  characterData: true,
  attributeFilter: ["href", "src"],
});

// Cancel navigations here. Refusing the request is too late, as the parser has stopped by then.
window.navigation?.addEventListener("navigate", (event) => {
  const { url, sameDocument } = event.destination;
  if (sameDocument || window !== top) return;
  event.preventDefault();
  const isLink = /^https?:/.test(url) && !event.formData && event.navigationType !== "reload";
  if (isLink) leavingFor ??= url;
});

async function beat() {
  await new Promise((resolve) => setTimeout(resolve, BEAT));
  const hasTimers = !dispatchEvent(new Event("dcrawl:idle", { cancelable: true }));
  const isBusy = hasChanged || hasTimers || document.readyState !== "complete";
  hasChanged = false;
  mostElements = Math.max(mostElements, document.getElementsByTagName("*").length);
  return [isBusy, mostElements];
}

function snapshot(maxBytes) {
  const copy = flattened();
  pinBase(copy);
  const html = `<!DOCTYPE html>${copy.documentElement?.outerHTML ?? ""}`;
  return { html: html.length > maxBytes ? null : html.toWellFormed(), leavingFor };
}

// An inert copy of the document as it is shown: shadow trees in place, and no `noscript`.
function flattened() {
  const copy = document.implementation.createHTMLDocument();
  copy.documentElement.remove();
  const left = document.documentElement ? [[document.documentElement, copy]] : [];
  while (left.length) {
    const [node, parent] = left.pop();
    if (node.localName === "noscript") continue;
    if (node instanceof CDATASection) {
      parent.append(node.data); // XHTML's CDATA becomes text, since HTML has none
      continue;
    }
    const isSlot = node instanceof HTMLSlotElement;
    const clone = isSlot ? parent : parent.appendChild(copy.importNode(node, false));
    const assigned = isSlot ? node.assignedNodes() : [];
    const children = assigned.length ? assigned : (node.shadowRoot ?? node).childNodes;
    for (let i = children.length - 1; i >= 0; i--) left.push([children[i], clone]);
  }
  return copy;
}

// After pushState, relative links no longer start from the URL that was fetched.
function pinBase(copy) {
  if (document.URL.split("#")[0] === servedAt.split("#")[0]) return;
  const base = copy.querySelector("base[href]") ?? copy.createElement("base");
  base.setAttribute("href", document.baseURI);
  (copy.head ?? copy.documentElement)?.prepend(base);
}
