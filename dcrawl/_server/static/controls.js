// The buttons of a crawl.

import { crawlPath, get, send } from "./api.js";
import { el, patch } from "./dom.js";
import { downloads } from "./downloads.js";
import { counted, sentence } from "./format.js";
import { possible } from "./parts.js";

const STEERING = { pause: "Pause", resume: "Resume", extend: "Resume with more time", retry: "Retry" };
const ENDINGS = { cancel: "Cancel", delete: "Delete" };
const DOUBLE_CLICK_MS = 500;

export function controls(name, onStatus) {
  const path = crawlPath(name);
  const [steering, ending] = [el("span"), el("span")];
  const report = el("a.button", { href: `${path}/report`, target: "_blank" }, "Report");
  const exports = el("span", report, downloads(path));
  const message = el("p.message", { role: "status" });
  const again = el("a.button", { href: `#/new/${encodeURIComponent(name)}` }, "Run again");
  const node = el("div.controls", steering, exports, again, ending, message);
  let latest = null;

  async function run(action) {
    if (action === "delete") {
      await send("DELETE", path);
      location.hash = "#/";
      return;
    }
    const route = action === "extend" ? "resume?extend=true" : action;
    const jobs = latest.jobs_failed;
    const { retried } = await send("POST", `${path}/${route}`);
    onStatus(await get(`${path}/summary`));
    if (action === "retry") return queuedAgain(retried, jobs);
  }

  // A button goes by its value, so Pause can turn into Resume and keep the focus.
  // The second half of a double click must not then undo the first.
  async function onclick({ target, detail }) {
    if (detail > 1 || node.ariaDisabled) return;
    const { warning } = possible(latest, target.value);
    if (warning && !confirm(warning)) return;
    node.ariaDisabled = "true";
    message.textContent = await run(target.value).catch((error) => sentence(error.message));
    setTimeout(() => (node.ariaDisabled = null), DOUBLE_CLICK_MS);
  }

  function show(status) {
    latest = status;
    const buttons = (selector, labels) => Object.entries(labels).map(([value, label]) =>
      possible(status, value) && el(selector, { value, onclick }, label));
    patch(steering, buttons("button", STEERING));
    patch(ending, buttons("button.danger", ENDINGS));
    exports.hidden = !possible(status, "export");
    again.hidden = !possible(status, "run_again");
  }

  return { node, show };
}

function queuedAgain(urls, jobs) {
  const queued = [urls && counted(urls, "URL"), jobs && counted(jobs, "handler job")].filter(Boolean);
  return queued.length ? `Queued ${queued.join(" and ")} again.` : "No URL has failed.";
}
