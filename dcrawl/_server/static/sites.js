// The table of sites, of which the server sends one screen at a time.

import { get } from "./api.js";
import { el, patch } from "./dom.js";
import { capital, count, sentence } from "./format.js";
import {
  badge, brokenCount, card, empty, pager, progress, quietZero, searchBox, select, table,
} from "./parts.js";

const ROWS = 10;
const VERDICTS = ["unfinished", "complete", "cut", "blocked", "unreachable"];

const COLUMNS = [
  ["Site", "", ({ site, verdict, detail }) => [
    site,
    detail && el("small", { title: detail }, sentence(detail.replace(/^by /, `${verdict} by `))),
  ]],
  ["Verdict", "state", (site) => badge(site.verdict)],
  ["Finished", "progress extra", (site) => [
    el("div", count(site.finished), el("span.muted", ` of ${count(site.scheduled)}`)),
    progress(site, site.verdict),
  ]],
  ["Queued", "number extra", (site) => quietZero(site.queued)],
  ["In flight", "number extra", (site) => quietZero(site.in_flight)],
  ["Broken", "number extra", (site) => quietZero(brokenCount(site))],
];

export function sitesCard(path) {
  const choices = Object.fromEntries(VERDICTS.map((name) => [capital(name), name]));
  const search = searchBox("Search sites", () => turnTo(0));
  const verdict = select("Verdict", { "Any verdict": "", ...choices }, () => turnTo(0));
  const [body, tally, range] = [el("div"), el("p.tally"), el("span.muted")];
  const back = pager("Previous", () => turnTo(Math.max(0, offset - ROWS)));
  const forth = pager("Next", () => turnTo(offset + ROWS));
  const [tools, footer] = [el("div.tools", search, verdict), el("footer", range, back, forth)];
  let offset = 0;
  let latest = null;

  function turnTo(start) {
    offset = start;
    load().catch((error) => patch(range, sentence(error.message)));
  }

  async function load(signal) {
    const query = { offset, limit: ROWS, search: search.value.trim(), verdict: verdict.value };
    latest = query;
    const { sites, total, verdicts } = await get(`${path}/sites`, query, signal);
    if (latest !== query) return;
    if (!sites.length && offset) return turnTo(0);
    patch(tally, VERDICTS.filter((name) => verdicts[name]).map((name) =>
      el("span", badge(name), count(verdicts[name]))));
    patch(body, total ? table(COLUMNS, sites, ({ site }) => site) : empty("No site matches."));
    const [first, last] = [offset + 1, offset + sites.length].map(count);
    patch(range, total > 0 && `${first}–${last} of ${count(total)}`);
    [back.disabled, forth.disabled] = [offset === 0, offset + ROWS >= total];
  }

  function refresh(crawl, signal) {
    tools.hidden = tally.hidden = footer.hidden = crawl.sites <= ROWS;
    return load(signal);
  }

  return { node: card("Sites", tools, tally, body, footer), refresh };
}
