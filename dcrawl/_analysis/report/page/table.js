// A table, which shows a few of its rows at a time.

const ROWS_PER_PAGE = 10;
const MOST_CHIPS = 8;
const UNITS = { bytes: " (bytes)", seconds: " (s)" };

// Its view is `{page, search, tag, sort, from}`, all text. It calls `change` to ask for another
// view, and is given that through `show`.
class Table {
  constructor({ columns, hasGroups }, name, change) {
    Object.assign(this, { columns, hasGroups, name, change, view: {} });
    // A route is shown under its URL, and notes beside the URLs that they are about.
    this.shown = columns.filter(({ kind }) => kind !== "route" && kind !== "notes");
    const ofKind = (wanted) => columns.find(({ kind }) => kind === wanted);
    [this.route, this.notes, this.tags, this.lists] = ["route", "notes", "tag", "urls"].map(ofKind);

    this.search = element("input", {
      type: "search",
      placeholder: "Search",
      ariaLabel: `Search ${name}`,
      oninput: () => change({ search: this.search.value, from: "" }),
    });
    this.exact = button({ className: "chip exact" });
    this.exact.onclick = () => change({ page: this.view.search.trim(), search: "" });
    this.chips = element("span", { className: "chips" });
    const copy = button(
      { onclick: () => this.copy(copy), onblur: () => (copy.textContent = "Copy") },
      "Copy",
    );
    const save = button({ onclick: () => saveRows(this.flatRows(), name) }, "Save CSV");
    this.actions = element("span", { className: "actions" }, copy, save);
    this.tools = element(
      "div",
      { className: "tools" },
      this.chips,
      this.exact,
      this.search,
      this.actions,
    );

    this.headers = this.shown.map((column) => {
      const sorter = button({ onclick: () => this.sortBy(column) }, column.title);
      const th = element("th", { className: column.kind, scope: "col" }, sorter);
      th.dataset.title = column.title;
      return th;
    });
    this.body = element("tbody");
    const head = element("thead", {}, element("tr", {}, ...this.headers));
    this.grid = element(
      "div",
      { className: "grid" },
      element("table", { ariaLabel: name }, head, this.body),
    );

    const turn = (by) => () => change({ from: String(this.first + by || "") });
    this.place = element("span", { role: "status" });
    this.back = button({ onclick: turn(-ROWS_PER_PAGE) }, "Previous");
    this.next = button({ onclick: turn(ROWS_PER_PAGE) }, "Next");
    this.pager = element("div", { className: "pager" }, this.place, this.back, this.next);
  }

  show(view) {
    const before = this.view;
    const differs = (...names) => !this.rows || names.some((name) => view[name] !== before[name]);
    this.view = view;
    if (differs("sort")) this.sort();
    if (differs("sort", "page", "search", "tag")) this.filter();
    else if (!differs("from")) return;
    this.draw();
  }

  sortBy({ key, kind }) {
    const first = NUMERIC.includes(kind) || kind === "urls" ? `-${key}` : key;
    const second = first === key ? `-${key}` : key;
    this.change({ sort: this.view.sort === first ? second : first, from: "" });
  }

  sort() {
    const { sort = "" } = this.view;
    const sign = sort.startsWith("-") ? -1 : 1;
    const column = this.shown.find(({ key }) => key === sort.replace("-", ""));
    const direction = sign < 0 ? "descending" : "ascending";
    this.headers.forEach((th, i) => (th.ariaSort = this.shown[i] === column ? direction : null));
    this.order = Array.from(this.columns[0].cells.keys());
    if (!column) return;
    const isCount = NUMERIC.includes(column.kind) || column.kind === "urls";
    const keys = column.cells.map((cell) =>
      isCount ? (cell?.length ?? cell ?? -1) : strings[cell].toLowerCase(),
    );
    this.order.sort((a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : 0));
  }

  filter() {
    const { page, search = "", tag } = this.view;
    const some = (cell, test) => (Array.isArray(cell) ? cell.some(test) : test(cell));
    const ids = page && findPage(page);
    this.isPage = ids ? (id) => ids.includes(id) : null;
    const pages = pageColumn(this.columns).cells;
    this.ofPage = ids ? this.order.filter((row) => some(pages[row], this.isPage)) : this.order;

    this.holds = search.trim() && searchFor(search.trim());
    const searched = this.columns.filter(({ kind }) => !NUMERIC.includes(kind));
    const found = this.ofPage.filter(
      (row) => !this.holds || searched.some(({ cells }) => some(cells[row], this.holds)),
    );
    this.rows = tag ? found.filter((row) => strings[this.tags?.cells[row]] === tag) : found;

    if (this.search.value !== search) this.search.value = search;
    const named = /\//.test(search) && !page && findPage(search)[0];
    this.exact.hidden = !named;
    if (named) this.exact.textContent = `Only the page ${shortened(strings[named])}`;
    this.drawChips();
  }

  drawChips() {
    const { tag } = this.view;
    const counts = new Map(tag ? [[tag, 0]] : []);
    for (const row of this.tags ? this.ofPage : []) {
      const text = strings[this.tags.cells[row]];
      if (text) counts.set(text, (counts.get(text) ?? 0) + 1);
    }
    const ranked = counts.size > 1 || tag ? [...counts].sort((a, b) => b[1] - a[1]) : [];
    const chips = ranked
      .filter(([text], rank) => rank < MOST_CHIPS || text === tag)
      .map(([text, count]) => {
        const onclick = () => {
          this.change({ tag: text === tag ? "" : text, from: "" });
          [...this.chips.children].find((chip) => chip.firstChild.data === text)?.focus();
        };
        return button(
          { className: "chip", ariaPressed: text === tag, onclick },
          text,
          element("span", {}, number(count)),
        );
      });
    this.chips.replaceChildren(...chips);
  }

  // Draws the rows that the view asks for. `whole` draws them all, each with all its pages.
  draw(whole = false) {
    const total = this.rows.length;
    const from = Math.min(parseInt(this.view.from) || 0, total - 1);
    const first = (this.first = whole || from < 0 ? 0 : from - (from % ROWS_PER_PAGE));
    const last = whole ? total : Math.min(first + ROWS_PER_PAGE, total);
    this.body.replaceChildren();
    for (const row of this.rows.slice(first, last)) this.body.append(this.line(row, whole));
    this.place.textContent = total
      ? `${number(first + 1)}–${number(last)} of ${number(total)}`
      : "Nothing matches";
    this.back.disabled = first === 0;
    this.next.disabled = last === total;
    this.pager.hidden = total > 0 && total <= ROWS_PER_PAGE;
    this.grid.classList.toggle("whole", whole);
    this.grid.dataset.filter = [this.view.search, this.view.tag].filter(Boolean).join(", ");
  }

  // Returns the places in the row's list that the view covers. A group stays whole.
  placesIn(row) {
    const ids = this.lists?.cells[row] ?? [];
    const places = Array.from(ids.keys());
    return this.isPage && !this.hasGroups ? places.filter((at) => this.isPage(ids[at])) : places;
  }

  // Returns a header, and a row of plain values for each row and each page in its list.
  flatRows() {
    const group = (value) => (this.hasGroups ? [value] : []);
    const flat = [
      [...group("Group"), ...this.columns.map(({ title, kind }) => title + (UNITS[kind] ?? ""))],
    ];
    for (const row of this.rows) {
      const places = this.placesIn(row);
      for (const at of places.length ? places : [0]) {
        const values = this.columns.map(({ kind, cells: { [row]: cell } }) => {
          if (kind === "route") return cell.map((id) => strings[id]).join(" -> ");
          return NUMERIC.includes(kind) ? cell : strings[Array.isArray(cell) ? cell[at] : cell];
        });
        flat.push([...group(row + 1), ...values]);
      }
    }
    return flat;
  }

  get lineCount() {
    return this.rows.reduce((count, row) => count + (this.placesIn(row).length || 1), 0);
  }

  copy(control) {
    const rows = this.flatRows();
    control.textContent = copyRows(rows)
      ? `Copied ${counted(rows.length - 1, "row")}`
      : "Could not copy";
  }

  line(row, whole) {
    const line = element("tr");
    for (const { kind, title, cells } of this.shown) {
      const cell = cells[row];
      const content =
        kind === "urls" ? this.list(row, line, whole) : cell !== null && SHOW[kind](cell);
      const td = element(
        "td",
        { className: kind },
        kind === "url" && !whole && this.opener(cell),
        content,
      );
      td.dataset.title = title;
      line.append(td);
    }
    const hops = this.route?.cells[row] ?? [];
    line.firstChild.append(...hops.map((id) => element("span", { className: "hop" }, link(id))));
    return line;
  }

  // Returns a button that opens the view of a page.
  opener(id) {
    if (!pageIds.has(id) || this.isPage?.(id)) return null;
    const title = "All findings of this page";
    const onclick = () => this.change({ page: shortened(strings[id]), search: "" });
    return button({ className: "opener", title, ariaLabel: title, onclick });
  }

  // Shows up to two URLs. Of more, it shows the first match and a button that unfolds them all.
  list(row, line, whole) {
    const ids = this.lists.cells[row];
    const notes = this.notes?.cells[row] ?? [];
    const entry = (at) => {
      const note = notes[at] && element("span", { className: "note" }, SHOW.text(notes[at]));
      return element(
        "div",
        { className: "entry" },
        !whole && this.opener(ids[at]),
        link(ids[at]),
        note,
      );
    };
    const places = this.placesIn(row);
    if (!places.length) return null;
    if (whole || places.length <= 2) {
      const all = element("div");
      for (const at of places) all.append(entry(at));
      return all;
    }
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
    const { title } = this.lists;
    const columns = [{ key: "url", kind: "url", title, cells: ids }];
    if (notes.some(Boolean)) columns.push({ ...this.notes, kind: "text", cells: notes });
    const change = (changes) =>
      changes.page ? this.change(changes) : inner.show({ ...inner.view, ...changes });
    const inner = new Table({ columns }, title, change);
    inner.show({});
    const parts = [ids.length > ROWS_PER_PAGE && inner.tools, inner.grid, inner.pager];
    return element(
      "tr",
      { className: "unfolded" },
      element("td", { colSpan: this.shown.length }, ...parts),
    );
  }
}
