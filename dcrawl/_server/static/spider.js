// What a crawl's spider has yielded, and the pages on which it has failed.

import { viewColumn } from "./content.js";
import { cursorTable } from "./cursor-table.js";
import { el, outLink, patch } from "./dom.js";
import { count, withoutScheme } from "./format.js";
import { card, possible } from "./parts.js";

const source = ({ url }) => el("small", outLink(url, withoutScheme(url)));

export function spiderCards(path) {
  const items = cursorTable(path, "items", [
    ["Item", "wrap", (item) => [el("bdi", item.preview), source(item)]],
    ["Type", "state extra", (item) => item.type],
    viewColumn(path),
  ]);
  const errors = cursorTable(path, "pages", [
    ["Error", "wrap", (page) => [el("bdi", page.error_detail ?? page.error), source(page)]],
    viewColumn(path),
  ], () => ({ status: "spider" }));
  const [itemCount, errorCount] = [el("span.muted"), el("span.muted")];
  const itemsCard = card("Items", itemCount, items.nodes);
  const errorsCard = card("Spider errors", errorCount, errors.nodes);

  function refresh(crawl) {
    const canBrowse = possible(crawl, "browse");
    itemsCard.hidden = !(canBrowse && crawl.items);
    errorsCard.hidden = !(canBrowse && crawl.spider_errors);
    patch(itemCount, count(crawl.items), crawl.drained > 0 && ", less those drained into a file");
    patch(errorCount, count(crawl.spider_errors));
    if (!itemsCard.hidden) items.refresh(crawl);
    if (!errorsCard.hidden) errors.refresh(crawl);
  }

  itemsCard.hidden = errorsCard.hidden = true;
  return { nodes: [itemsCard, errorsCard], refresh };
}
