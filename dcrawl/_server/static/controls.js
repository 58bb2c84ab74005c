// The buttons of a crawl.

import { crawlPath, get, send } from "./api.js";
import { el, patch } from "./dom.js";
import { counted, sentence } from "./format.js";
import { hasEnded } from "./parts.js";

const FORMATS = {
  jsonl: "JSON Lines",
  "jsonl.gz": "JSON Lines, gzip",
  csv: "CSV",
  xlsx: "Excel",
  sqlite: "SQLite",
  parquet: "Parquet",
};
const REPORT_FORMATS = { html: "HTML", csv: "CSV", xlsx: "Excel", xml: "JUnit" };

export function controls(name, onStatus) {
  const path = crawlPath(name);
  const [action, ending] = [el("span"), el("span")];
  const message = el("p.message", { role: "status" });

  async function command(verb) {
    await send("POST", `${path}/${verb}`);
    onStatus(await get(`${path}/summary`));
  }
  const actions = {
    Pause: () => command("pause"),
    Resume: () => command("resume"),
    async Cancel() {
      if (confirm(`End ${name} for good? Its records are kept.`)) await command("cancel");
    },
    async Retry() {
      const { retried } = await send("POST", `${path}/retry`);
      return retried ? `Queued ${counted(retried, "URL")} again.` : "No failure is worth a retry.";
    },
    async Delete() {
      if (!confirm(`Delete ${name} and all its records?`)) return;
      await send("DELETE", path);
      location.hash = "#/";
    },
  };

  // A button goes by its label, so Pause can turn into Resume and keep the focus.
  async function onclick({ target }) {
    const outcome = actions[target.textContent]();
    message.textContent = await outcome.catch((error) => sentence(error.message));
  }

  function show(status) {
    const mayLack = status.broken > 0 || Object.keys(status.gaps).length > 0;
    const mayRetry = hasEnded(status) && status.state !== "cancelled" && mayLack;
    const label = { running: "Pause", paused: "Resume" }[status.state];
    patch(action, (label || mayRetry) && el("button", { onclick }, label ?? "Retry"));
    patch(ending, el("button.danger", { onclick }, hasEnded(status) ? "Delete" : "Cancel"));
  }

  const report = el("a.button", { href: `${path}/report`, target: "_blank" }, "Report");
  return { node: el("div.controls", action, report, downloads(path), ending, message), show };
}

function downloads(path) {
  const link = (route, format, label) =>
    el("a", { href: `${path}/${route}?format=${format}`, target: "_blank" }, label);
  const links = [
    ...Object.entries(FORMATS).map(([format, label]) => link("download", format, label)),
    ...Object.entries(REPORT_FORMATS).map(([format, label]) =>
      link("report/download", format, `Report as ${label}`)),
  ];
  const menu = el("details.menu", el("summary.button", "Download"), el("div", links));
  menu.lastChild.addEventListener("click", () => (menu.open = false));
  menu.addEventListener("keydown", ({ key }) => key === "Escape" && (menu.open = false));
  return menu;
}
