// A table of what the server finds by going through a crawl's records, a few thousand a request.

import { get } from "./api.js";
import { el, patch } from "./dom.js";
import { sentence } from "./format.js";
import { empty, pager, table } from "./parts.js";

const ROWS = 10;
const REQUESTS_PER_SEARCH = 20; // then it asks before it goes on, to spare Redis
const REST_MS = 3000; // for each request that a search took, before it is repeated unasked

/** `noun` is the route under `path`, and the list in its answer. `filter()` gives its query. */
export function cursorTable(path, noun, columns, filter = () => ({})) {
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
    const query = filter();
    if (!isQuiet) patch(remark, "Looking…");
    try {
      const found = await collect(path, noun, query, cursors.at(-1), signal);
      [trail, next] = [cursors, found.next];
      const isFiltered = Object.values(query).some(Boolean);
      const rest = (found.requests - 1) * REST_MS + (isFiltered ? REST_MS : 0);
      refillAt = found.rows.length < ROWS || !next ? Date.now() + rest : Infinity;
      show(found.rows, isFiltered);
    } catch (error) {
      if (signal.aborted) return;
      patch(remark, sentence(error.message));
      [trail, refillAt, finished] = [cursors, 0, null]; // so that the next refresh tries again
    }
    loading = null;
  }

  function show(rows, isFiltered) {
    const more = trail.length > 1 ? "more " : "";
    const none = `No ${more}${noun} ${isFiltered ? "match" : "yet"}.`;
    patch(body, rows.length
      ? table(columns, rows, (row) => [row.url, row.request_hash, row.index].join())
      : empty(next ? "Nothing in this part of the crawl." : none));
    const isShort = next && rows.length < ROWS;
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

  return { nodes: [body, el("footer", remark, back, forth)], refresh, restart: () => turnTo([""]) };
}

async function collect(path, noun, filter, start, signal) {
  const found = { rows: [], next: start, requests: 0 };
  do {
    const query = { ...filter, cursor: found.next, limit: ROWS - found.rows.length, content: false };
    const slice = await get(`${path}/${noun}`, query, signal);
    found.rows.push(...slice[noun]);
    found.next = slice.next;
    found.requests += 1;
  } while (found.next && found.rows.length < ROWS && found.requests < REQUESTS_PER_SEARCH);
  return found;
}
