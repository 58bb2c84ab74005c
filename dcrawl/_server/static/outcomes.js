// How a crawl's requests have turned out.

import { el, outLink } from "./dom.js";
import { clock, count, withoutScheme, words } from "./format.js";
import { bar, card, code, empty, table, toneOf } from "./parts.js";

const NO_BREAK = "\u00a0";
const ERROR_COLUMNS = [
  ["Problem", "state", (error) => code(error.problem)],
  ["URL", "url", (error) => outLink(error.url, withoutScheme(error.url))],
  ["Time", "number extra muted", (error) => clock(error.time)],
];

export function responsesCard({ statuses, errors, checks, handled, skipped }) {
  const answers = Object.entries(statuses).concat(Object.entries(errors));
  const most = Math.max(...answers.map(([, number]) => number));
  const rows = answers.map(([name, number]) =>
    [code(name), bar(number, most, toneOf(name)), el("span", count(number))]);
  return card("Responses", null, el("div.scroll",
    rows.length ? el("div.bars", rows) : empty("None yet."),
    listed("Handled by the spider", handled),
    listed("Checks", checks),
    listed("Kept out", skipped)));
}

function listed(label, counts) {
  const items = Object.entries(counts).map(([name, number]) =>
    `${words(name)} (${count(number)})`.replaceAll(" ", NO_BREAK));
  return items.length > 0 && el("p.aside", el("b", `${label}: `), items.join(", "));
}

export const errorsCard = (errors) =>
  card("Recent errors", null, el("div.scroll", errors.length
    ? table(ERROR_COLUMNS, errors, ({ time, url }) => `${time} ${url}`)
    : empty("No errors.")));
