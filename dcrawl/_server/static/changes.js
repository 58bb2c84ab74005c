// The forms that change a crawl: its pace and exclusions, its seeds, and its limits.

import { crawlPath, get } from "./api.js";
import { el, patch } from "./dom.js";
import { edits, field, linesOf, propertiesOf } from "./fields.js";
import { counted, sentence } from "./format.js";
import { form } from "./forms.js";
import { card, possible } from "./parts.js";
import { patternField } from "./patterns.js";
import { seedFields } from "./seeds.js";

// Such a field shows the crawl's value, so it is not emptied once it has been sent.
const mirrored = (...fields) => fields.map((each) => Object.assign(each, { mirrors: true }));
const reported = (outcome, { warnings }) => [outcome, ...warnings.map(sentence)].join(" ");
const lacking = (lines, others) => lines.filter((line) => !others.includes(line));

/** `{pace, node, refresh}`: the card of the pace, and the row with the two others. */
export function changeCards(name, id) {
  const path = crawlPath(name);
  let latest = null; // the crawl's status

  /** Throws unless the person accepts what the server says against this action. */
  function confirmed(action) {
    const warning = possible(latest, action)?.warning;
    if (warning && !confirm(warning)) throw new Error("nothing was done");
  }

  const [rate, concurrency, exclude, ...limits] = mirrored(
    field("rate", { type: "number" }, "Requests a second"),
    field("concurrency", { type: "integer", default: "Default" }, "Concurrency"),
    patternField("exclude", { type: "array" }, "Exclude URLs that match", { crawl: name }),
    field("max_pages", { type: "integer" }),
    field("max_depth", { type: "integer" }));

  async function adjust(request, changes) {
    if (!Object.keys(changes).length) return "Nothing was changed.";
    return reported("Applied.", await request("PATCH", path, changes));
  }

  // Only what this person added or removed is sent, so another's change is not undone.
  function exclusionEdits() {
    const [before, after] = [exclude.saved, exclude.text].map(linesOf);
    return { add_exclude: lacking(after, before), remove_exclude: lacking(before, after) };
  }

  const paceForm = form({
    draft: `pace ${id}`, fields: [rate, concurrency, exclude], button: "Apply",
    submit: (request) =>
      adjust(request, { ...edits([rate, concurrency]), ...(exclude.isEdited && exclusionEdits()) })
        .catch((error) => {
          if (error.field !== "add_exclude") throw error;
          throw Object.assign(error, { field: "exclude", message: error.message.replace("add_", "") });
        }),
  }, el("div.pair", rate.node, concurrency.node), exclude.node);

  const limitsForm = form({
    draft: `limits ${id}`, fields: limits, button: "Raise",
    submit(request) {
      confirmed("raise_limit");
      return adjust(request, edits(limits));
    },
  }, el("div.pair", limits.map((each) => each.node)),
  el("small", "The crawl goes on to what the old limit kept out. An empty field is no limit."));

  function seedsForm(schemas) {
    const { fields, node, read } = seedFields(schemas);
    async function submit(request) {
      confirmed("add_seeds");
      const added = await request("POST", `${path}/seeds`, await read());
      const sites = counted(added.new_sites, "new site");
      return reported(`Added ${counted(added.seeds, "seed")}, with ${sites}.`, added);
    }
    return form({ draft: `seeds ${id}`, fields, button: "Add", submit }, node);
  }

  const trouble = el("p.aside");
  const [adding, raising] = [foldedCard("Add seeds"), foldedCard("Raise a limit")];
  unfoldIfEdited(raising, limitsForm);

  async function refresh(status, signal) {
    latest = status;
    const { options } = await get(`${path}/options`, {}, signal).catch((error) => {
      if (error.status !== 409) throw error;
      patch(trouble, sentence(error.message)); // a newer dcrawl submitted the crawl
      return {};
    });
    const schemas = await propertiesOf("MoreSeeds");
    if (!adding.querySelector("form")) unfoldIfEdited(adding, seedsForm(schemas));
    paceForm.firstChild.disabled = !possible(status, "adjust");
    adding.hidden = !possible(status, "add_seeds");
    raising.hidden = !possible(status, "raise_limit");
    if (!options) return;
    for (const each of [rate, concurrency, exclude, ...limits]) each.show(options[each.name]);
  }

  const pace = card("Pace and exclusions", el("span.muted", "Per host"), trouble, paceForm);
  return { pace, node: el("div.folded", adding, raising), refresh };
}

const foldedCard = (title) =>
  el("details.card", { role: "region", "aria-label": title, hidden: true }, el("summary", title));

function unfoldIfEdited(folded, itsForm) {
  folded.append(itsForm);
  folded.open = itsForm.querySelector(".edited, .warnings li") !== null;
}
