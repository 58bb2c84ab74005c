// The view, which lives in the address: `#broken?page=/docs/&broken.search=pdf&broken.sort=url`.

const TABLE_VIEW = ["search", "tag", "sort", "from"];
const MOST_PRINTED = 3000; // lines of one table, unless its own Print button is used
const pageField = document.getElementById("page");
const sections = [...document.querySelectorAll("section")];
const tables = new Map();
let typingIn = null;
let printed = null;

function readAddress() {
  const [, anchor, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  return { anchor, view: new URLSearchParams(query) };
}

function address(anchor, view) {
  const query = String(view).replaceAll("%2F", "/");
  return `#${anchor}${query && "?"}${query}`;
}

// Each step can be undone with Back. What is typed into a field is one step.
function go(anchor, view) {
  const field = document.activeElement.closest("input");
  history[field && field === typingIn ? "replaceState" : "pushState"](
    null,
    "",
    address(anchor, view),
  );
  typingIn = field;
  showView();
}

// Shows a page's findings, or all if there is no page. The tables' own filters would hide some.
function openPage(page) {
  go("", new URLSearchParams(page.trim() ? { page } : {}));
  scrollTo(0, 0);
}

function changeTable(key, changes) {
  if (changes.page) return openPage(changes.page);
  const { view } = readAddress();
  for (const [name, value] of Object.entries(changes)) {
    if (value) view.set(`${key}.${name}`, value);
    else view.delete(`${key}.${name}`);
  }
  go(key, view);
}

function showView() {
  const { view } = readAddress();
  const page = view.get("page") ?? "";
  if (pageField.value.trim() !== page.trim()) pageField.value = page;
  document.body.classList.toggle("one-page", page !== "");

  let findings = 0;
  for (const section of sections) {
    const table = tables.get(section.id);
    const own = TABLE_VIEW.map((name) => [name, view.get(`${section.id}.${name}`) ?? ""]);
    table?.show({ page, ...Object.fromEntries(own) });
    const count = table?.ofPage.length ?? 0;
    if (!data.tables[section.id]?.isListing) findings += count;

    const entry = document.querySelector(`nav [data-section="${section.id}"]`);
    section.hidden = entry.hidden = page !== "" && count === 0 && !section.matches(".off");
    for (const badge of table ? [section, entry].map((at) => at.querySelector(".count")) : []) {
      badge.dataset.all ??= badge.textContent;
      badge.textContent = page ? number(count) : badge.dataset.all;
    }
  }
  for (const a of document.querySelectorAll("[data-section]"))
    a.href = address(a.dataset.section, view);
  showPage(page, findings);
}

function showPage(page, findings) {
  const [id] = page ? findPage(page) : [];
  const summary = id
    ? [`${findings ? counted(findings, "finding") : "No findings"} on `, link(id)]
    : [page && `No audited page has the address ${page}`];
  document.getElementById("page-summary").replaceChildren(...summary);
  const similar = page && !id ? pagesLike(page, 8) : [];
  const choices = similar.map((name) =>
    button({ className: "chip", onclick: () => openPage(name) }, name),
  );
  document.getElementById("similar").replaceChildren(...choices);
}

const scrollToAnchor = () => document.getElementById(readAddress().anchor)?.scrollIntoView();

for (const [key, contents] of Object.entries(data.tables)) {
  const section = document.getElementById(key);
  const name = section.querySelector("h2").firstChild.textContent.trim();
  const table = new Table(contents, name, (changes) => changeTable(key, changes));
  const onclick = () => {
    printed = table;
    print();
  };
  table.actions.append(button({ onclick }, "Print"));
  section.append(table.tools, table.grid, table.pager);
  tables.set(key, table);
}

pageField.oninput = () => openPage(pageField.value);
document.getElementById("all-pages").onclick = () => openPage("");
document.addEventListener("focusout", () => (typingIn = null));
document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-section]")) setTimeout(scrollToAnchor);
});
addEventListener("popstate", () => {
  typingIn = null;
  showView();
});
addEventListener("beforeprint", () => {
  for (const [key, table] of tables) {
    document.getElementById(key).classList.toggle("printed", table === printed);
    if (printed ? table === printed : table.lineCount <= MOST_PRINTED) table.draw(true);
  }
});
addEventListener("afterprint", () => {
  printed = null;
  for (const table of tables.values()) table.draw();
});
showView();
scrollToAnchor();
