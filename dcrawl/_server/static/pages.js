// The searchable table of pages. The server looks through a few thousand records for each request.

import { get } from "./api.js";
import { el, outLink, patch } from "./dom.js";
import { bytes, count, sentence, withoutScheme } from "./format.js";
import { card, code, empty, pager, searchBox, select, table } from "./parts.js";

const ROWS = 10;
const REQUESTS_PER_SEARCH = 20; // then it asks before it goes on, to spare Redis
const REST_MS = 3000; // for each request that a search took, before it is repeated unasked

const STATUSES = {
  "Any status": "", Broken: "broken", "2xx": "2xx", "3xx": "3xx", "4xx": "4xx", "5xx": "5xx",
  "No response": "error", "Any problem": "problem",
};
const COLUMNS = [
  ["Status", "state", (page) => code(page.error ?? page.status ?? "none")],
  ["URL", "url", (page) => page.method
    ? `${page.method} ${withoutScheme(page.url)}`
    : outLink(page.url, withoutScheme(page.url))],
  ["Title", "extra", (page) => page.redirect_to
    ? el("span.muted", `→ ${withoutScheme(page.redirect_to)}`)
    : el("bdi", { title: page.error_detail }, page.error_detail ?? page.title?.slice(0, 300))],
  ["Depth", "number extra", (page) => count(page.depth)],
  ["Size", "number extra", (page) => bytes(page.size)],
  ["Time", "number extra", (page) => `${count(Math.round(page.elapsed * 1000))} ms`],
];

export function pagesCard(path) {
  const search = searchBox("Search URL or title", () => turnTo([""]));
  const status = select("Status", STATUSES, () => turnTo([""]));
  const [body, remark] = [el("div"), el("span.muted", { role: "status" })];
  const back = pager("Previous", () => turnTo(trail.slice(0, -1)));
  const forth = pager("Next", () => turnTo([...trail, next]));

  let trail = [""]; // the cursors of this screen and those before it
  let next = null;
  let refillAt = 0; // when a screen that has room may be filled again
  let finished = null;
  let endedAt = null;
  let loading = null;

  async function turnTo(cursors, isQuiet = false) {
    loading?.abort();
    const { signal } = (loading = new AbortController());
    const filter = { search: search.value.trim(), status: status.value };
    if (!isQuiet) patch(remark, "Looking…");
    try {
      const found = await collect(`${path}/pages`, filter, cursors.at(-1), signal);
      [trail, next] = [cursors, found.next];
      const isFiltered = Boolean(filter.search || filter.status);
      const rest = (found.requests - 1) * REST_MS + (isFiltered ? REST_MS : 0);
      refillAt = found.pages.length < ROWS || !next ? Date.now() + rest : Infinity;
      show(found.pages, isFiltered);
    } catch (error) {
      if (signal.aborted) return;
      patch(remark, sentence(error.message));
      [trail, refillAt, finished] = [cursors, 0, null]; // so that the next refresh tries again
    }
    loading = null;
  }

  function show(pages, isFiltered) {
    const more = trail.length > 1 ? "more " : "";
    const none = isFiltered ? `No ${more}pages match.` : `No ${more}pages yet.`;
    patch(body, pages.length
      ? table(COLUMNS, pages, (page) => page.url + (page.request_hash ?? ""))
      : empty(next ? "Nothing in this part of the crawl." : none));
    const isShort = next && pages.length < ROWS;
    patch(remark, isShort ? "Next looks further." : "In the order they finished, site by site");
    [back.disabled, forth.disabled] = [trail.length === 1, !next];
  }

  function refresh(crawl) {
    const isDue = finished === 0 || Date.now() >= refillAt;
    const hasChanged = crawl.ended_at !== endedAt; // a retry replaces records, on any screen
    if (loading || !(hasChanged || (isDue && crawl.finished !== finished))) return;
    [finished, endedAt] = [crawl.finished, crawl.ended_at];
    turnTo(trail, true);
  }

  const footer = el("footer", remark, back, forth);
  return { node: card("Pages", el("div.tools", search, status), body, footer), refresh };
}

async function collect(path, filter, start, signal) {
  const found = { pages: [], next: start, requests: 0 };
  do {
    const limit = ROWS - found.pages.length;
    const slice = await get(path, { ...filter, cursor: found.next, limit, content: false }, signal);
    found.pages.push(...slice.pages);
    found.next = slice.next;
    found.requests += 1;
  } while (found.next && found.pages.length < ROWS && found.requests < REQUESTS_PER_SEARCH);
  return found;
}
