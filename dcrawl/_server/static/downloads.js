// The menu of a crawl's files. The server says which there are.

import { get } from "./api.js";
import { el, patch } from "./dom.js";
import { sentence } from "./format.js";

const FORMATS = {
  jsonl: "JSON Lines", "jsonl.gz": "JSON Lines, gzip", csv: "CSV", xlsx: "Excel", sqlite: "SQLite",
  parquet: "Parquet", md: "Markdown", html: "HTML", xml: "JUnit",
};

export function downloads(path) {
  const list = el("div", el("small", "Looking…"));
  const group = ({ label, paths }) =>
    el("p", { role: "group", "aria-label": label }, el("b", label),
      Object.entries(paths).map(([format, route]) =>
        el("a", { href: `${path}/${route}`, target: "_blank" }, FORMATS[format])));

  async function ontoggle() {
    if (!menu.open) return;
    const { downloads: groups = [], note } = await get(`${path}/downloads`)
      .catch((error) => ({ note: sentence(error.message) }));
    patch(list, groups.map(group), note && el("small", note));
  }

  const menu = el("details.menu", { ontoggle }, el("summary.button", "Download"), list);
  list.addEventListener("click", ({ target }) => target.href && (menu.open = false));
  menu.addEventListener("keydown", ({ key }) => key === "Escape" && (menu.open = false));
  return menu;
}
