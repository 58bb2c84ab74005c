// The entry point: the address chooses a view, and the view is refreshed until the address changes.

import { ApiError, get, poll, send } from "./api.js";
import { crawlView } from "./crawl.js";
import { el, patch } from "./dom.js";
import { sentence } from "./format.js";
import { newCrawlView } from "./new-crawl.js";
import { overview } from "./overview.js";
import { notify } from "./parts.js";

const main = document.querySelector("main");
const outage = document.querySelector("#outage");
const signOut = document.querySelector("#sign-out");

let leaving = new AbortController();

/** A view is `{title, node, refresh(signal)}`. */
function chooseView() {
  const [, place, name] = location.hash.split("?")[0].split("/");
  if (place === "new") return newCrawlView(name && decoded(name));
  return place === "crawls" && name ? crawlView(decoded(name)) : overview();
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function navigate() {
  leaving.abort();
  leaving = new AbortController();
  const view = chooseView();
  document.title = `${view.title} · dcrawl`;
  main.replaceChildren(view.node);
  notify("");
  scrollTo(0, 0);
  let top = history.state?.top; // Back returns there, once the view is drawn
  poll(view.refresh, (error) => {
    showHealth(error);
    if (top) scrollTo(0, top);
    top = null;
  }, leaving.signal);
}

function showHealth(error) {
  if (error && !(error instanceof ApiError)) reportError(error);
  outage.hidden = !error;
  main.classList.toggle("stale", Boolean(error));
  if (!error) return;
  const headline = error.status === 503 ? "Redis is unavailable." : "No connection.";
  patch(outage, el("b", headline), ` ${sentence(error.message)} This page recovers by itself.`);
}

signOut.onclick = async () => {
  try {
    await send("POST", "sign-out");
    await get("api/server"); // its 401 shows the sign-in
    notify("You are still signed in: this server also accepts another sign-in of this browser.");
  } catch (error) {
    if (error.status !== 401) notify(`You may still be signed in. ${sentence(error.message)}`);
  }
};
get("api/server").then((server) => (signOut.hidden = !server.has_token));
history.scrollRestoration = "manual";
addEventListener("click", ({ target }) => {
  if (target.closest("a")) history.replaceState({ top: scrollY }, "");
});
addEventListener("hashchange", navigate);
navigate();
