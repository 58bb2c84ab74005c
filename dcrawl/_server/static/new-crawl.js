// The form that starts a crawl.

import { get, send } from "./api.js";
import { el } from "./dom.js";
import { field, onSubmit, propertiesOf } from "./fields.js";

const COMMON = ["max_pages", "max_depth", "concurrency", "rate", "scope", "exclude"];

export function newCrawlView() {
  const node = el("div.stack.narrow", el("h1", "New crawl"));
  async function refresh(signal) {
    if (!node.querySelector("form")) {
      node.append(crawlForm(await propertiesOf("NewCrawl")));
      node.querySelector("textarea").focus();
    }
    await get("api/workers", {}, signal); // to learn of an outage before the form is filled in
  }
  return { title: "New crawl", node, refresh };
}

function crawlForm({ urls, name, ...schemas }) {
  const seeds = field("urls", { ...urls, description: "One a line. Each host is a site." }, "URLs");
  Object.assign(seeds.input, { rows: 3, required: true, placeholder: "https://example.com/" });
  const naming = field("name", name);
  const options = Object.entries(schemas).map(([option, schema]) => field(option, schema));
  const common = COMMON.map((wanted) => options.find((option) => option.name === wanted));
  const rest = options.filter((option) => !common.includes(option));
  const isSwitch = (option) => option.input.type === "checkbox";
  const grid = (fields) => el("div.fields", fields.map((each) => each.node));

  const message = el("p.message");
  const form = el("form.card.form",
    seeds.node, naming.node, grid(common),
    el("details",
      el("summary", "All options"),
      grid(rest.filter(isSwitch)),
      grid(rest.filter((option) => !isSwitch(option)))),
    el("footer", el("button.primary", "Start crawl"), message));

  onSubmit(form, message, async () => {
    const given = [seeds, naming, ...options].map((each) => [each.name, each.read()]);
    const body = Object.fromEntries(given.filter(([, value]) => value !== null));
    message.replaceChildren("Submitting…");
    const crawl = await send("POST", "api/crawls", body);
    location.hash = `#/crawls/${encodeURIComponent(crawl.name)}`;
  });
  return form;
}
