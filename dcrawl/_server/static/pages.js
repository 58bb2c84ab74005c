// The searchable table of pages.

import { viewColumn } from "./content.js";
import { cursorTable } from "./cursor-table.js";
import { el, outLink } from "./dom.js";
import { bytes, count, withoutScheme } from "./format.js";
import { card, code, searchBox, select } from "./parts.js";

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
  const filter = () => ({ search: search.value.trim(), status: status.value });
  const columns = [...COLUMNS, viewColumn(path)];
  const { nodes, refresh, restart } = cursorTable(path, "pages", columns, filter);
  const search = searchBox("Search URL or title", restart);
  const status = select("Status", STATUSES, restart);
  return { node: card("Pages", el("div.tools", search, status), nodes), refresh };
}
