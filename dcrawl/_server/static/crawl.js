// One crawl. Forms are made once and never redrawn, so a refresh cannot disturb typing.

import { crawlPath, get } from "./api.js";
import { changeCards } from "./changes.js";
import { chart } from "./chart.js";
import { controls } from "./controls.js";
import { el, patch } from "./dom.js";
import { count, counted, duration, learnWords, rate, sentence } from "./format.js";
import { errorsCard, responsesCard } from "./outcomes.js";
import { pagesCard } from "./pages.js";
import { badge, crawlTone, hasEnded, possible, tile, waiting, withCode } from "./parts.js";
import { sitesCard } from "./sites.js";
import { spiderCards } from "./spider.js";
import { whyCard } from "./why.js";
import { workersCard } from "./workers.js";

export function crawlView(name) {
  const node = el("div", waiting());
  let shown = null;
  async function refresh(signal) {
    try {
      const status = await get(`${crawlPath(name)}/summary`, {}, signal);
      if (shown?.id !== status.id) {
        shown = crawlPage(status);
        node.replaceChildren(shown.node);
      }
      await shown.show(status, signal);
    } catch (error) {
      if (error.status !== 404) throw error;
      if (shown) node.replaceChildren();
      shown = null;
      patch(node, missing(name));
    }
  }
  return { title: name, node, refresh };
}

function crawlPage({ name, id }) {
  const path = crawlPath(name);
  const [heading, summary, workers] = [el("div.heading"), el("div.stack"), el("div")];
  const [responses, errors] = [el("div"), el("div")];
  const [buttons, graph, changes] = [controls(name, showStatus), chart(), changeCards(name, id)];
  const [pages, sites] = [pagesCard(path), sitesCard(path)];
  const [why, spider] = [whyCard(path), spiderCards(path)];

  function showStatus(status) {
    learnWords(status.error_words);
    patch(heading, el("h1", name), badge(status.state, crawlTone(status)));
    patch(summary, situationOf(status), totals(status));
    patch(responses, responsesCard(status));
    buttons.show(status);
    why.hidden = !possible(status, "export");
    pages.node.hidden = !possible(status, "browse");
  }

  async function show(status, signal) {
    showStatus(status);
    spider.refresh(status);
    const [activity, fleet] = await Promise.all([
      get(`${path}/activity`, {}, signal),
      get("api/workers", { crawl: name }, signal),
      ...[changes, pages, sites].map((part) => part.node.hidden || part.refresh(status, signal)),
    ]);
    graph.show(activity, status);
    patch(errors, errorsCard(activity.mishaps));
    patch(workers, !hasEnded(status) && workersCard(fleet, name));
  }

  const node = el("div.stack",
    el("div.title", heading, buttons.node),
    summary,
    el("div.split", graph.node, responses),
    el("div.split", errors, changes.pace),
    changes.node,
    spider.nodes, why, pages.node, sites.node, workers);
  return { id, node, show };
}

function situationOf(status) {
  const label = status.state === "running" && status.limited_because && el("b", "What limits it: ");
  return el(`div.situation.${status.tone}`,
    el("p", label, withCode(sentence(status.situation))),
    status.details.map((detail) => el("p.muted", withCode(sentence(detail)))));
}

function totals(status) {
  const { finished, scheduled, broken, sites } = status;
  const seconds = status.elapsed - status.idle;
  const sitesDone = `${count(sites - status.unfinished_sites)} of ${count(sites)} sites done`;
  return el("dl.tiles",
    tile("Finished", count(finished), `of ${count(scheduled)} found`),
    tile("Queued", count(status.queued), `depth ${count(status.deepest)} reached`),
    tile("In flight", count(status.in_flight), counted(status.workers, "worker")),
    hasEnded(status)
      ? tile("Pages a second", rate(finished / Math.max(seconds, 1)), "on average")
      : tile("Pages a second", rate(status.rate), "right now"),
    status.items > 0 && tile("Items", count(status.items), "from the spider"),
    tile("Broken", count(broken),
      status.is_broken_as_reported ? "as in the report" : "not counting redirects"),
    tile("Time", duration(seconds), sites > 1 ? sitesDone : "on one site"));
}

const missing = (name) =>
  el("div.card.empty.roomy",
    el("h3", `No crawl is named ${name}`),
    el("p", "It may have been deleted."),
    el("a.button", { href: "#/" }, "See all crawls"));
