// "Why this URL?"

import { get } from "./api.js";
import { el, outLink } from "./dom.js";
import { counted, sentence } from "./format.js";
import { card, code, withCode } from "./parts.js";

export function whyCard(path) {
  const input = el("input", {
    required: true, spellcheck: "false", "aria-label": "URL to explain",
    placeholder: "A URL or /path, crawled or not",
  });
  const answer = el("div.answer", { role: "status" });
  let asking = new AbortController();

  async function onsubmit(event) {
    event.preventDefault();
    asking.abort();
    const { signal } = (asking = new AbortController());
    answer.replaceChildren(el("p.muted", "Reading the crawl’s records…"));
    const shown = await get(`${path}/why`, { url: input.value.trim() }, signal)
      .then(explanation, (error) => el("p.alarm", sentence(error.message)));
    if (!signal.aborted) answer.replaceChildren(shown);
  }

  const form = el("form.ask", { onsubmit }, input, el("button", "Explain"));
  return card("Why this URL?", form, answer);
}

function explanation({ url, sentence: verdict, notes, path, linked_from: holders, near }) {
  const linked = holders ? `Linked from ${counted(holders, "page")}. ` : "";
  return el("div",
    el("p", outLink(url)),
    el("p", el("b", withCode(verdict))),
    notes.map((note) => el("p", withCode(note))),
    path.length > 0 && [el("p.muted", `${linked}The shortest path:`), el("ol", path.map(step))],
    near.length > 0 && [
      el("p.muted", "Crawled under a near spelling:"),
      el("ul", near.map((other) => el("li", outLink(other)))),
    ]);
}

const step = ({ via, status, url }) =>
  el("li", el("span.muted", via ?? "sitemap"), status ? code(status) : el("span"), outLink(url));
