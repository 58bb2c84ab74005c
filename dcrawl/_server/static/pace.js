// Changing the pace and exclusions of a crawl that runs.

import { get, send } from "./api.js";
import { el } from "./dom.js";
import { field, onSubmit } from "./fields.js";
import { sentence } from "./format.js";
import { card, hasEnded } from "./parts.js";

export function paceCard(path) {
  const fields = [
    field("rate", { type: "number" }, "Requests a second"),
    field("concurrency", { type: "integer", default: "Default" }, "Concurrency"),
    field("exclude", { type: "array" }, "Exclude URLs that match"),
  ];
  const [rate, concurrency, exclude] = fields;
  exclude.input.placeholder = "Regular expressions, one a line";
  const edited = new Set(); // only these are sent, and a refresh leaves them alone

  const message = el("p.message", { role: "status" });
  const fieldset = el("fieldset.form",
    el("div.pair", rate.node, concurrency.node),
    exclude.node,
    el("footer", el("button", "Apply"), message));
  const form = el("form", fieldset);
  form.addEventListener("input", ({ target }) => {
    edited.add(fields.find((each) => each.input === target));
    message.replaceChildren();
  });

  onSubmit(form, message, async () => {
    const changes = [...edited].map((each) => [each.name, each.read()]);
    if (!changes.length) return "Nothing was changed.";
    await send("PATCH", path, Object.fromEntries(changes));
    edited.clear();
    return "Applied.";
  });

  async function refresh(status, signal) {
    const { options } = await get(`${path}/options`, {}, signal).catch((error) => {
      if (error.status !== 409) throw error;
      message.textContent = sentence(error.message); // a newer dcrawl submitted the crawl
      return {};
    });
    fieldset.disabled = hasEnded(status) || !options;
    if (!options) return;
    for (const each of fields) {
      const isInUse = edited.has(each) || each.input === document.activeElement;
      if (!isInUse) each.write(options[each.name]);
    }
  }

  return { node: card("Pace and exclusions", el("span.muted", "Per host"), form), refresh };
}
