// Fields of URL patterns, which show what each pattern matches as it is typed.

import { send } from "./api.js";
import { el, patch } from "./dom.js";
import { field } from "./fields.js";
import { count, counted, sentence } from "./format.js";
import { withCode } from "./parts.js";

const SYNTAX = "Regular expressions, one a line, searched for in the whole URL: `/cart`, `\\?sort=`.";
const PAUSE_MS = 300;

/** The known URLs are those of the `crawl` named, or else those around what `seeds()` gives. */
export function patternField(name, schema, label, { crawl, seeds = () => ({}) }) {
  const purpose = schema.description?.replace(" Repeatable.", "") ?? "";
  const made = field(name, { ...schema, description: `${purpose} ${SYNTAX}`.trim() }, label);
  const matches = el("small.matches", { role: "status" });
  made.node.append(matches);
  let timer;

  async function preview() {
    const { text } = made;
    const path = `api/matches?${new URLSearchParams(crawl && { crawl })}`;
    const ask = async () => send("POST", path, { patterns: made.read(), ...(await seeds()) });
    const shown = made.isEdited && made.read() && await ask().then(summary, (error) =>
      el("p.alarm", sentence(error.message.replace(/^patterns /, ""))));
    if (text === made.text) patch(matches, shown);
  }

  made.input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(preview, PAUSE_MS);
  };
  made.input.oninput(); // for a draft, which the form is about to restore
  return made;
}

const summary = ({ tried, patterns }) =>
  patterns.map(({ pattern, count: found, examples, warning }) => [
    el(found || !tried ? "p" : "p.caution", el("code", pattern), tried
      ? ` matches ${found ? count(found) : "none"} of ${counted(tried, "known URL")}.`
      : " cannot be tried, as no URL is known yet."),
    warning && el("p.caution", withCode(sentence(warning))),
    examples.map((url) => el("p.example", { title: url }, url)),
  ]);
