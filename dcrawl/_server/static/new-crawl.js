// The form that starts a crawl: a new one, or an earlier one again.

import { crawlPath, get } from "./api.js";
import { el, patch } from "./dom.js";
import { edits, field, propertiesOf } from "./fields.js";
import { sentence } from "./format.js";
import { form } from "./forms.js";
import { empty, notify } from "./parts.js";
import { patternField } from "./patterns.js";
import { seedFields } from "./seeds.js";

const COMMON = ["max_pages", "max_depth", "concurrency", "rate", "include", "exclude", "scope", "pool"];
const PATTERNS = ["include", "exclude", "prefer"];

/** `earlier` is the name of the crawl to run again, if any. */
export function newCrawlView(earlier) {
  const title = earlier ? `Run ${earlier} again` : "New crawl";
  const card = el("div.card.sheet");
  async function refresh(signal) {
    if (!card.querySelector("form")) {
      try {
        const model = earlier && await get(`${crawlPath(earlier)}/options`, {}, signal);
        card.replaceChildren(crawlForm(await propertiesOf("NewCrawl"), earlier, model));
        card.querySelector("textarea, input").focus();
      } catch (error) {
        if (![404, 409].includes(error.status)) throw error;
        patch(card, empty(sentence(error.message)));
      }
    }
    await get("api/workers", {}, signal); // to learn of an outage before the form is filled in
  }
  return { title, node: el("div.stack.narrow", el("h1", title), card), refresh };
}

function crawlForm({ urls, file, url_column, keep, ...schemas }, earlier, model) {
  delete schemas.handler_timeout; // it is for a spider, which the API refuses
  const seeds = !earlier && seedFields({ urls, file, url_column, keep });
  const known = earlier ? { crawl: earlier } : { seeds: seeds.read };
  const [naming, ...options] = Object.entries(schemas).map(([name, schema]) =>
    PATTERNS.includes(name) ? patternField(name, schema, undefined, known) : field(name, schema));
  const secrets = options.filter((option) => model?.secrets.includes(option.name));
  if (model) for (const option of options) option.show(model.options[option.name]);

  const common = [...secrets, ...COMMON.map((name) => options.find((each) => each.name === name))];
  const rest = options.filter((option) => !common.includes(option));
  const isSwitch = (option) => option.input.type === "checkbox";
  const grid = (fields) => el("div.fields", fields.map((each) => each.node));

  async function submit(request) {
    const body = {
      ...Object.fromEntries(secrets.map(({ name }) => [name, null])),
      ...edits([naming, ...options]),
      ...(seeds && await seeds.read()),
    };
    const path = earlier ? `${crawlPath(earlier)}/again` : "api/crawls";
    const { name, warnings } = await request("POST", path, body);
    addEventListener("hashchange", () => notify(warnings.map(sentence).join(" ")), { once: true });
    location.hash = `#/crawls/${encodeURIComponent(name)}`;
  }

  const fields = [...(seeds.fields ?? []), naming, ...options];
  return form({ draft: `new ${earlier ?? ""}`, fields, button: "Start crawl", submit },
    seeds.node ?? el("p.muted", "A new crawl of the same seeds, with these options.",
      secrets.map(({ label }) => ` “${label}” is a secret, so fill it in again.`)),
    naming.node, grid(common),
    el("details",
      el("summary", "All options"),
      grid(rest.filter(isSwitch)),
      grid(rest.filter((option) => !isSwitch(option)))));
}
