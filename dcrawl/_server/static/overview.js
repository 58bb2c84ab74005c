// All crawls and workers.

import { get } from "./api.js";
import { el, patch } from "./dom.js";
import { capital, count, counted, date, duration, rate, sentence, sum } from "./format.js";
import {
  badge, card, crawlTone, empty, offer, offsetPager, progress, quietZero, searchBox, select,
  table, tile, waiting, withCode,
} from "./parts.js";
import { workersCard } from "./workers.js";

const ROWS = 25;
const COLUMNS = [
  ["Crawl", "", nameOf],
  ["State", "state", (crawl) => [
    badge(crawl.state, crawlTone(crawl)),
    el("small.for-narrow", counted(crawl.finished, "page")),
  ]],
  ["Finished", "progress extra", (crawl) => progress(crawl, crawl.state, crawlTone(crawl))],
  ["Pages/s", "number extra", (crawl) => crawl.state === "running" && rate(crawl.rate)],
  ["Broken", "number extra", brokenOf],
  ["Sites", "number for-wide", (crawl) => count(crawl.sites)],
  ["Started", "number date for-wide", (crawl) => date(crawl.created_at)],
  ["Time", "number time for-wide", (crawl) => duration(crawl.elapsed - crawl.idle)],
];

/** The search, the filters and the offset are kept in the address, as in `#/?pool=eu`. */
export function overview() {
  const query = Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
  const offset = () => Math.max(0, parseInt(query.offset) || 0);
  const search = searchBox("Search name or site", () => turnTo({ search: search.value }));
  const verdict = select("Verdict", {}, () => turnTo({ verdict: verdict.value }));
  const pool = select("Pool", {}, () => turnTo({ pool: pool.value }));
  const footer = offsetPager(ROWS, (start) => turnTo({ offset: start }));
  const [tiles, rows, workers] = [el("div", waiting()), el("div"), el("div")];
  const tools = el("div.tools", search, verdict, pool);
  const list = card("Crawls", tools, rows, footer.node);
  [search.value, list.hidden] = [query.search ?? "", true];
  let latest = null;

  function turnTo(changes) {
    if (!list.isConnected) return; // the search waits a moment, in which a link may be followed
    Object.assign(query, { offset: 0 }, changes);
    const kept = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
    history.replaceState(null, "", kept ? `#/?${kept}` : "#/");
    if (list.getBoundingClientRect().top < 0) scrollTo(0, 0);
    refresh().catch(footer.complain);
  }

  async function refresh(signal) {
    const asked = (latest = { ...query, offset: offset(), limit: ROWS });
    const fleet = await get("api/summary", asked, signal).catch((error) => {
      if (!query[error.field]) throw error;
      turnTo({ [error.field]: "" }); // a mistyped address
    });
    if (latest !== asked) return;
    if (!fleet.crawls.length && offset()) return turnTo({});
    patch(tiles, totalsOf(fleet));
    showList(fleet);
    patch(workers, workersCard(fleet));
  }

  function showList({ crawls, total, totals }) {
    const choices = (counts, nameOf) =>
      Object.entries(counts).map(([value, number]) => [`${nameOf(value)} (${count(number)})`, value]);
    offer(verdict, [["Any verdict", ""], ...choices(totals.verdicts, capital)], query.verdict ?? "");
    const poolName = (name) => (name === "(none)" ? "No pool" : name);
    offer(pool, [["Any pool", ""], ...choices(totals.pools, poolName)], query.pool ?? "");
    const none = totals.crawls ? empty("No crawl matches.") : welcome();
    patch(rows, total ? table(COLUMNS, crawls, (crawl) => crawl.id) : none);
    footer.show(offset(), total);
    footer.node.hidden = total <= ROWS && !offset();
    [list.hidden, tools.hidden] = [false, !totals.crawls];
  }

  const node = el("div.stack", el("h1", "Fleet"), tiles, list, workers);
  return { title: "Crawls", node, refresh };
}

function nameOf(crawl) {
  const [tone, text] = [crawl.tone, crawl.brief && sentence(crawl.brief)];
  return [
    el("a.name", { href: `#/crawls/${encodeURIComponent(crawl.name)}` }, crawl.name),
    text && el("small", { class: tone === "bad" && "alarm", title: text }, withCode(text)),
    crawl.pool && el("small", `Pool: ${crawl.pool}`),
    el("small.for-narrow", date(crawl.created_at)),
  ];
}

function brokenOf({ broken, is_broken_as_reported: isFinal }) {
  const title = "Not counting redirects: the report may have more";
  return isFinal ? quietZero(broken) : el("span", { title }, quietZero(broken), "+");
}

function totalsOf({ totals, workers, is_redis_full: isRedisFull }) {
  const open = sum(workers.map((worker) => worker.open));
  return el("dl.tiles",
    tile("Running", count(totals.running), `of ${counted(totals.crawls, "crawl")}`),
    tile("Pages a second", rate(totals.rate), "over all crawls"),
    tile("Queued", count(totals.queued), `${count(totals.in_flight)} in flight`),
    tile("Workers", count(workers.length),
      isRedisFull ? el("span.alarm", "Redis is full") : counted(open, "open request")));
}

const welcome = () =>
  el("div.empty.roomy",
    el("h3", "No crawls yet"),
    el("p", withCode("Start one here, or from any machine with `dcrawl submit example.com`.")),
    el("a.button", { href: "#/new" }, "Start a crawl"));
