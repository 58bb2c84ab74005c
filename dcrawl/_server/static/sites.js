// The table of sites, of which the server sends one screen at a time.

import { get } from "./api.js";
import { el, patch } from "./dom.js";
import { capital, count, sentence } from "./format.js";
import {
  badge, card, empty, offer, offsetPager, progress, quietZero, searchBox, select, table, withCode,
} from "./parts.js";

const ROWS = 10;

const COLUMNS = [
  ["Site", "", ({ site, explanation }) => [
    site,
    explanation && el("small", { title: explanation }, withCode(sentence(explanation))),
  ]],
  ["Verdict", "state", (site) => badge(site.verdict)],
  ["Finished", "progress extra", (site) => progress(site, site.verdict)],
  ["Queued", "number extra", (site) => quietZero(site.queued)],
  ["In flight", "number extra", (site) => quietZero(site.in_flight)],
  ["Broken", "number extra", (site) => quietZero(site.broken)],
];

export function sitesCard(path) {
  const search = searchBox("Search sites", () => turnTo(0));
  const verdict = select("Verdict", {}, () => turnTo(0));
  const [body, totals, tools] = [el("div"), el("p.verdicts"), el("div.tools", search, verdict)];
  const footer = offsetPager(ROWS, turnTo);
  let offset = 0;
  let latest = null;

  function turnTo(start) {
    offset = start;
    load().catch(footer.complain);
  }

  async function load(signal) {
    const query = { offset, limit: ROWS, search: search.value.trim(), verdict: verdict.value };
    latest = query;
    const { sites, total, verdicts, summaries } = await get(`${path}/sites`, query, signal);
    if (latest !== query) return;
    if (!sites.length && offset) return turnTo(0);
    showVerdicts(verdicts);
    const rows = sites.map((site) => ({ ...site, ...summaries[site.site] }));
    patch(body, total ? table(COLUMNS, rows, ({ site }) => site) : empty("No site matches."));
    footer.show(offset, total);
  }

  function showVerdicts(counts) {
    const names = Object.keys(counts);
    patch(totals, names.map((name) => el("span", badge(name), count(counts[name]))));
    offer(verdict, [["Any verdict", ""], ...names.map((name) => [capital(name), name])]);
  }

  function refresh(crawl, signal) {
    tools.hidden = totals.hidden = footer.node.hidden = crawl.sites <= ROWS;
    return load(signal);
  }

  return { node: card("Sites", tools, totals, body, footer.node), refresh };
}
