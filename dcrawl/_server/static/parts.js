// The pieces that several views are made of.

import { el, patch } from "./dom.js";
import { capital, count, sentence, words } from "./format.js";

const TONES = {
  running: "busy", unfinished: "busy",
  complete: "good",
  paused: "warn", partial: "warn", cut: "warn", blocked: "warn",
  unreachable: "bad",
};

export const badge = (state, tone = TONES[state] ?? "calm") =>
  el(`span.badge.${tone}`, capital(state));

/** A crawl that has ended is coloured by how it went, so that "Done" is green only if complete. */
export const crawlTone = (crawl) => (hasEnded(crawl) ? crawl.tone : TONES[crawl.state]);

/** The colour of an HTTP status or an error code. */
export const toneOf = (code) => ({ 2: "good", 3: "calm", 4: "warn" })[String(code)[0]] ?? "bad";

export const code = (value) => el(`span.code.${toneOf(value)}`, words(String(value)));

export const card = (title, tools, ...body) =>
  el("section.card", { "aria-label": title }, el("header", el("h2", title), tools), body);

export const empty = (...text) => el("p.empty", text);

/** Shows a message above the view, until the address changes. */
export const notify = (text) =>
  Object.assign(document.querySelector("#notice"), { textContent: text, hidden: !text });

export const waiting = () => el("p.card.empty.roomy", "Waiting for Redis…");

export const tile = (label, value, remark) =>
  el("div.tile", el("dt", label), el("dd", el("b", value), el("small", remark)));

export function bar(part, whole, tone) {
  const share = part && Math.max(1, (100 * part) / whole);
  return el(`svg.bar.${tone}`, { "aria-hidden": "true" },
    el("rect", { width: `${share.toFixed(1)}%`, height: "100%", rx: 3 }));
}

export const progress = ({ finished, scheduled }, state, tone = TONES[state] ?? "calm") => [
  el("div", count(finished), el("span.muted", ` of ${count(scheduled)}`)),
  bar(finished, scheduled, tone),
];

/** A column is `[heading, classes, row => content]`. Phones leave out those of class `extra`. */
export function table(columns, rows, keyOf) {
  const cell = (tag, classes, content) => el(tag, { class: classes }, content);
  return el("table",
    el("thead", el("tr", columns.map(([heading, classes]) => cell("th", classes, heading)))),
    el("tbody", rows.map((row) =>
      el("tr", { "data-key": keyOf(row) },
        columns.map(([, classes, show]) => cell("td", classes, show(row)))))));
}

export const select = (label, choices, onchange) =>
  el("select", { "aria-label": label, onchange },
    Object.entries(choices).map(([text, value]) => el("option", { value }, text)));

/** Offers `[text, value]` choices in place of the last ones. What was chosen stays on offer. */
export function offer(select, choices, chosen = select.value) {
  const isOffered = choices.some(([, value]) => value === chosen);
  const all = isOffered ? choices : [...choices, [capital(chosen), chosen]];
  patch(select, all.map(([text, value]) => el("option", { value }, text)));
  select.value = chosen;
}

export const pager = (label, onclick) => el("button", { disabled: true, onclick }, label);

/** The footer of a table that the server sends by offset, `size` rows at a time. */
export function offsetPager(size, turnTo) {
  const range = el("span.muted");
  const back = pager("Previous", () => turnTo(Math.max(0, shown - size)));
  const forth = pager("Next", () => turnTo(shown + size));
  let shown = 0;
  function show(offset, total) {
    shown = offset;
    const [first, last] = [offset + 1, Math.min(offset + size, total)].map(count);
    patch(range, total > 0 && `${first}–${last} of ${count(total)}`);
    [back.disabled, forth.disabled] = [offset === 0, offset + size >= total];
  }
  const complain = (error) => patch(range, sentence(error.message));
  return { node: el("footer", range, back, forth), show, complain };
}

export function searchBox(label, onSearch) {
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(onSearch, 250);
  };
  return el("input", { type: "search", placeholder: label, "aria-label": label, oninput });
}

export const quietZero = (number) => (number ? count(number) : el("span.muted", "0"));

export const hasEnded = ({ state }) => state !== "running" && state !== "paused";

/** Returns `{name, warning}` if the server says that this can be done with the crawl now. */
export const possible = ({ actions }, name) => actions.find((action) => action.name === name);

/** Shows what stands between backticks as code. */
export const withCode = (text) =>
  text.split("`").map((part, index) => (index % 2 ? el("code", part) : part));
