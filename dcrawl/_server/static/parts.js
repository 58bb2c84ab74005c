// The pieces that several views are made of.

import { el } from "./dom.js";
import { capital, count, counted, sentence, sum, words } from "./format.js";

const TONES = {
  running: "busy", unfinished: "busy",
  done: "good", complete: "good",
  paused: "warn", cut: "warn", blocked: "warn",
  failed: "bad", unreachable: "bad",
};

export const badge = (state) => el(`span.badge.${TONES[state] ?? "calm"}`, capital(state));

/** Of an HTTP status or an error code. */
export const toneOf = (code) => ({ 2: "good", 3: "calm", 4: "warn" })[String(code)[0]] ?? "bad";

export const code = (value) => el(`span.code.${toneOf(value)}`, words(String(value)));

export const card = (title, tools, ...body) =>
  el("section.card", { "aria-label": title }, el("header", el("h2", title), tools), body);

export const empty = (...text) => el("p.empty", text);

export const waiting = () => el("p.card.empty.roomy", "Waiting for Redis…");

export const tile = (label, value, remark) =>
  el("div.tile", el("dt", label), el("dd", el("b", value), el("small", remark)));

export function bar(part, whole, tone) {
  const share = part && Math.max(1, (100 * part) / whole);
  return el(`svg.bar.${tone}`, { "aria-hidden": "true" },
    el("rect", { width: `${share.toFixed(1)}%`, height: "100%", rx: 3 }));
}

export const progress = ({ finished, scheduled }, state) =>
  bar(finished, scheduled, TONES[state] ?? "calm");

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

export const pager = (label, onclick) => el("button", { disabled: true, onclick }, label);

export function searchBox(label, onSearch) {
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(onSearch, 250);
  };
  return el("input", { type: "search", placeholder: label, "aria-label": label, oninput });
}

/** Pages that failed, or were answered with 400 or above. */
export function brokenCount({ statuses, errors }) {
  const refused = Object.entries(statuses).filter(([status]) => status >= 400);
  return sum([...refused.map(([, number]) => number), ...Object.values(errors)]);
}

export const quietZero = (number) => (number ? count(number) : el("span.muted", "0"));

export const hasEnded = ({ state }) => state !== "running" && state !== "paused";

const FAILURES = {
  no_seed_fetched: "No seed could be fetched.",
  submit_interrupted: "Its submit was interrupted.",
  keys_lost: "Keys have vanished from Redis.",
};
const STOPPAGES = ["no_workers", "no_browser", "content", "handlers", "archive"];
const LIMITS = ["max_pages", "max_depth", "max_time"];
const PUSHBACK = ["retry_after", "pushback"];

/** What limits a crawl now, or how it ended. */
export function situation(status) {
  const { state, limited_by: limit, limited_because: because } = status;
  if (state === "failed") return { tone: "bad", text: FAILURES[status.reason] ?? "It failed." };
  if (state === "cancelled") return { tone: "calm", text: "Cancelled. Its records are kept." };
  if (state === "paused") return { tone: "warn", text: "No request starts until it is resumed." };
  if (state === "done") return ending(status);
  if (!because) return { tone: "good", text: "Nothing limits it now." };
  const tone = STOPPAGES.includes(limit) ? "bad" : PUSHBACK.includes(limit) ? "warn" : "busy";
  return { tone, text: sentence(because) };
}

function ending({ skipped, errors }) {
  const cuts = LIMITS.filter((name) => skipped[name])
    .map((name) => `${words(name)} kept out ${counted(skipped[name], "URL")}`);
  const text = cuts.length ? `It ended at a limit: ${cuts.join(", ")}.` : "No work is left.";
  const failed = sum(Object.values(errors));
  if (!failed) return { tone: cuts.length ? "calm" : "good", text };
  return { tone: "warn", text: `${text} ${counted(failed, "URL")} could not be fetched.` };
}

/** Shows what stands between backticks as code. */
export const withCode = (text) =>
  text.split("`").map((part, index) => (index % 2 ? el("code", part) : part));
