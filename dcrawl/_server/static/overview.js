// All crawls and workers.

import { get } from "./api.js";
import { el, patch } from "./dom.js";
import { count, counted, duration, rate, sentence, sum } from "./format.js";
import {
  badge, card, crawlTone, hasEnded, progress, quietZero, table, tile, waiting, withCode,
} from "./parts.js";
import { workersCard } from "./workers.js";

const COLUMNS = [
  ["Crawl", "", nameOf],
  ["State", "state", (crawl) => badge(crawl.state, crawlTone(crawl))],
  ["Finished", "progress", (crawl) => [
    el("div", count(crawl.finished), el("span.muted", ` of ${count(crawl.scheduled)}`)),
    progress(crawl, crawl.state, crawlTone(crawl)),
  ]],
  ["Pages/s", "number extra", (crawl) => crawl.state === "running" && rate(crawl.rate)],
  ["Broken", "number extra", (crawl) => quietZero(crawl.broken)],
  ["Sites", "number extra", (crawl) => count(crawl.sites)],
  ["Time", "number time extra", (crawl) => duration(crawl.elapsed - crawl.idle)],
];

export function overview() {
  const body = el("div.stack", waiting());
  async function refresh(signal) {
    const fleet = await get("api/summary", {}, signal);
    const { crawls, workers } = fleet;
    crawls.sort((a, b) => hasEnded(a) - hasEnded(b));
    patch(body,
      totals(crawls, workers),
      card("Crawls", null, crawls.length ? table(COLUMNS, crawls, (crawl) => crawl.id) : welcome()),
      workersCard(fleet));
  }
  return { title: "Crawls", node: el("div.stack", el("h1", "Fleet"), body), refresh };
}

function nameOf(crawl) {
  const [tone, text] = [crawl.tone, crawl.brief && sentence(crawl.brief)];
  return [
    el("a.name", { href: `#/crawls/${encodeURIComponent(crawl.name)}` }, crawl.name),
    text && el("small", { class: tone === "bad" && "alarm", title: text }, withCode(text)),
  ];
}

function totals(crawls, workers) {
  const running = crawls.filter((crawl) => crawl.state === "running");
  const total = (rows, field) => sum(rows.map((row) => row[field]));
  const inFlight = total(running, "in_flight");
  return el("dl.tiles",
    tile("Running", count(running.length), `of ${counted(crawls.length, "crawl")}`),
    tile("Pages a second", rate(total(running, "rate")), "over all crawls"),
    tile("Queued", count(total(running, "queued")), `${count(inFlight)} in flight`),
    tile("Workers", count(workers.length), counted(total(workers, "open"), "open request")));
}

const welcome = () =>
  el("div.empty.roomy",
    el("h3", "No crawls yet"),
    el("p", withCode("Start one here, or from any machine with `dcrawl submit example.com`.")),
    el("a.button", { href: "#/new" }, "Start a crawl"));
