// The table of workers: all of them, or those of one crawl with their share of it.

import { el } from "./dom.js";
import { count, duration, rate, sentence, sum } from "./format.js";
import { card, empty, table, withCode } from "./parts.js";

const REDIS_IS_FULL =
  "Redis is full, so workers can neither work nor report. Raise its maxmemory, or delete a crawl.";

export function workersCard({ workers, is_redis_full: isRedisFull }, crawlName) {
  const mine = (byCrawl) =>
    Object.entries(byCrawl).filter(([name]) => !crawlName || name === crawlName);
  const columns = [
    ["Worker", "wrap", (worker) => [
      worker.id,
      el("small",
        `dcrawl ${worker.version}, crawl version ${worker.crawl_version} · `,
        worker.pool ? `Pool: ${worker.pool}` : "No pool"),
      worker.spiders.length > 0 && el("small", `Spiders: ${worker.spiders.join(", ")}`),
      mine(worker.troubles).map(([name, trouble]) =>
        el("small.alarm", { title: trouble }, `${name}: ${sentence(trouble)}`)),
    ]],
    ["Pages/s", "number", (worker) => rate(sum(mine(worker.rates).map(([, pace]) => pace)))],
    ["Open", "number extra", ({ open, slots }) => [open, el("span.muted", ` / ${slots}`)]],
    ["CPU", "number extra", (worker) => `${Math.round(100 * worker.busy)}%`],
    // It counts the pages of all crawls, and so would not add up on the page of one.
    !crawlName && ["Finished", "number extra", (worker) => count(worker.finished)],
    ["Heartbeat", "number time", (worker) => `${duration(worker.last_heartbeat)} ago`],
  ].filter(Boolean);
  const none = crawlName
    ? "No worker is alive for this crawl."
    : "No worker is alive. Start one on any machine with `dcrawl worker`.";
  return card("Workers", null,
    isRedisFull && empty(el("b.alarm", REDIS_IS_FULL)),
    workers.length
      ? table(columns, workers, (worker) => worker.id)
      : !isRedisFull && empty(withCode(none)));
}
