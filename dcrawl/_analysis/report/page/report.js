// The report's tables. Crawled text enters the page only as text nodes and checked links.
"use strict";

const ROWS_PER_PAGE = 10;
const MOST_CHIPS = 8;
const NUMERIC = ["number", "bytes", "seconds"];

// A table is a list of columns. A cell is a number, a place in `strings`, or a list of places.
const data = JSON.parse(document.getElementById("data").textContent);
const strings = data.strings.map((text) => text ?? "");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const button = (properties, ...children) =>
  element("button", { type: "button", ...properties }, ...children);
const number = (value) => value.toLocaleString("en");

function link(id) {
  const url = strings[id];
  if (!/^https?:\/\//.test(url)) return element("bdi", {}, url);
  const isLocal = url.startsWith(`${data.origin}/`) && url !== `${data.origin}/`;
  const properties = { href: url, title: url, target: "_blank", rel: "noopener noreferrer" };
  return element("a", properties, isLocal ? url.slice(data.origin.length) : url);
}

function bytes(size) {
  if (size < 1e3) return `${size} B`;
  return size < 999_500 ? `${Math.round(size / 1e3)} kB` : `${(size / 1e6).toFixed(1)} MB`;
}

const seconds = (time) => (time < 0.9995 ? `${Math.round(time * 1e3)} ms` : `${time.toFixed(1)} s`);

function toneOf(text) {
  if (/^2\d\d\b/.test(text)) return "good";
  if (/^3\d\d\b|^chain$/.test(text)) return "warning";
  return /^[45]\d\d\b|loop$|broken$/.test(text) ? "error" : "";
}

const SHOW = {
  url: link,
  text: (id) => element("bdi", { title: strings[id] }, strings[id]),
  tag: (id) => id && element("span", { className: `badge ${toneOf(strings[id])}` }, strings[id]),
  number,
  bytes,
  seconds,
};

// Returns a test of whether a string holds the text. It searches each string only once.
function searchFor(text) {
  const known = new Int8Array(strings.length);
  return (id) => (known[id] ||= strings[id].toLowerCase().includes(text) ? 1 : -1) > 0;
}

class Table {
  constructor(columns, name) {
    this.columns = columns;
    // A route is shown under its URL, and notes beside the URLs that they are about.
    this.shown = columns.filter(({ kind }) => kind !== "route" && kind !== "notes");
    this.route = columns.find(({ kind }) => kind === "route");
    this.notes = columns.find(({ kind }) => kind === "notes");
    this.tags = columns.find(({ kind }) => kind === "tag");
    this.order = Array.from(columns[0].cells.keys());
    this.tag = this.sortedBy = null;

    this.search = element("input", {
      type: "search",
      placeholder: "Filter",
      ariaLabel: `Filter ${name}`,
      oninput: () => this.filter(),
    });
    this.chips = this.makeChips();
    this.tools = element("div", { className: "tools" }, ...this.chips, this.search);
    this.headers = this.shown.map((column) => {
      const sorter = button({ onclick: () => this.sort(column) }, column.title);
      return element("th", { className: column.kind, scope: "col" }, sorter);
    });
    this.body = element("tbody");
    const head = element("thead", {}, element("tr", {}, ...this.headers));
    const table = element("table", { ariaLabel: name }, head, this.body);
    this.grid = element("div", { className: "grid" }, table);

    this.place = element("span", { role: "status" });
    this.back = button({ onclick: () => this.turnTo(this.first - ROWS_PER_PAGE) }, "Previous");
    this.next = button({ onclick: () => this.turnTo(this.first + ROWS_PER_PAGE) }, "Next");
    this.pager = element("div", { className: "pager" }, this.place, this.back, this.next);
    this.filter();
  }

  makeChips() {
    const counts = new Map();
    for (const id of this.tags?.cells ?? []) if (id) counts.set(id, (counts.get(id) ?? 0) + 1);
    if (counts.size < 2) return [];
    const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_CHIPS);
    return commonest.map(([id, count]) => {
      const chip = button({ className: "chip", ariaPressed: "false" }, strings[id]);
      chip.append(element("span", {}, number(count)));
      chip.onclick = () => {
        this.tag = this.tag === id ? null : id;
        for (const other of this.chips) other.ariaPressed = other === chip && this.tag !== null;
        this.filter();
      };
      return chip;
    });
  }

  filter() {
    const query = this.search.value.trim().toLowerCase();
    const holds = (this.holds = query && searchFor(query));
    const searched = this.columns.filter(({ kind }) => !NUMERIC.includes(kind));
    const matches = (cell) => (Array.isArray(cell) ? cell.some(holds) : holds(cell));
    this.rows = this.order.filter(
      (row) =>
        (this.tag === null || this.tags.cells[row] === this.tag) &&
        (!holds || searched.some(({ cells }) => matches(cells[row]))),
    );
    this.turnTo(0);
  }

  sort(column) {
    const { kind, cells } = column;
    const isCount = NUMERIC.includes(kind) || kind === "urls";
    this.descending = this.sortedBy === column ? !this.descending : isCount;
    this.sortedBy = column;
    const keys = cells.map((cell) =>
      isCount ? (cell?.length ?? cell ?? -1) : strings[cell].toLowerCase(),
    );
    const sign = this.descending ? -1 : 1;
    this.order.sort((a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : 0));
    const direction = this.descending ? "descending" : "ascending";
    this.headers.forEach((th, i) => (th.ariaSort = this.shown[i] === column ? direction : null));
    this.filter();
  }

  turnTo(first) {
    this.first = first;
    const total = this.rows.length;
    const last = Math.min(first + ROWS_PER_PAGE, total);
    this.body.replaceChildren(...this.rows.slice(first, last).map((row) => this.line(row)));
    const range = `${number(first + 1)}–${number(last)} of ${number(total)}`;
    this.place.textContent = total ? range : "Nothing matches";
    this.back.disabled = first === 0;
    this.next.disabled = last === total;
    this.pager.hidden = total > 0 && total <= ROWS_PER_PAGE;
  }

  line(row) {
    const line = element("tr");
    for (const { kind, title, cells } of this.shown) {
      const cell = cells[row];
      const content = kind === "urls" ? this.list(cell, row, line) : cell !== null && SHOW[kind](cell);
      const td = element("td", { className: kind }, content);
      td.dataset.title = title;
      line.append(td);
    }
    const hops = this.route?.cells[row] ?? [];
    line.firstChild.append(...hops.map((id) => element("span", { className: "hop" }, link(id))));
    return line;
  }

  // Shows up to two URLs. Of more, it shows the first match and a button that unfolds them all.
  list(ids, row, line) {
    if (!ids.length) return null;
    const notes = this.notes?.cells[row] ?? [];
    const entry = (at) => {
      const note = notes[at] && element("span", { className: "note" }, SHOW.text(notes[at]));
      return element("div", { className: "entry" }, link(ids[at]), note);
    };
    if (ids.length <= 2) return element("div", {}, ...ids.map((_, at) => entry(at)));
    const first = entry(this.holds ? Math.max(ids.findIndex(this.holds), 0) : 0);

    let unfolded = null;
    const more = button({ className: "more", ariaExpanded: "false" }, `+${number(ids.length - 1)}`);
    more.onclick = () => {
      unfolded?.remove();
      unfolded = unfolded ? null : this.unfold(ids, notes);
      if (unfolded) line.after(unfolded);
      more.ariaExpanded = unfolded !== null;
    };
    return element("div", { className: "list" }, first, more);
  }

  unfold(ids, notes) {
    const { title } = this.shown.find(({ kind }) => kind === "urls");
    const columns = [{ kind: "url", title, cells: ids }];
    if (notes.some(Boolean)) columns.push({ kind: "text", title: this.notes.title, cells: notes });
    const { tools, grid, pager } = new Table(columns, title);
    const parts = [ids.length > ROWS_PER_PAGE && tools, grid, pager];
    const cell = element("td", { colSpan: this.shown.length }, ...parts);
    return element("tr", { className: "unfolded" }, cell);
  }
}

for (const [key, columns] of Object.entries(data.tables)) {
  const section = document.getElementById(key);
  const name = section.querySelector("h2").firstChild.textContent.trim();
  const { tools, grid, pager } = new Table(columns, name);
  section.append(tools, grid, pager);
}
