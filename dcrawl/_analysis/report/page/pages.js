// Finding the page that someone means by what they have typed.

// The audited pages, and whatever else has findings, such as a sitemap or a large image.
const pageIds = new Set(data.pages);
for (const { columns, isListing } of Object.values(data.tables)) {
  if (!isListing) for (const id of pageColumn(columns).cells.flat()) pageIds.add(id);
}

// Returns the column that says which pages a row belongs to.
function pageColumn(columns) {
  return columns.find(({ kind }) => kind === "urls") ?? columns[0];
}

const withoutScheme = (url) => url.replace(/^https?:\/\//, "");
let index = null;

// Maps each page's URL, also without its scheme and without its host, to the ids of that page.
// A URL that redirects to a page stands for it.
function buildIndex() {
  const byUrl = new Map();
  for (const id of pageIds) {
    const url = typed(strings[id]);
    byUrl.set(url, [...(byUrl.get(url) ?? []), id]);
  }
  const [starts, routes] = data.tables.redirects?.columns ?? [];
  routes?.cells.forEach((hops, row) => {
    const url = typed(strings[starts.cells[row]]);
    if (pageIds.has(hops.at(-1)) && !byUrl.has(url)) byUrl.set(url, [hops.at(-1)]);
  });
  const names = new Map(byUrl);
  for (const [url, ids] of byUrl) {
    const rest = withoutScheme(url);
    for (const name of [rest, rest.slice(rest.indexOf("/"))]) {
      if (!names.has(name) || url.startsWith(`${data.origin}/`)) names.set(name, ids);
    }
  }
  return names;
}

// Returns the ids of the page, or none. One page has several if links escape it in several ways.
function findPage(text) {
  index ??= buildIndex();
  const name = text.trim();
  const asUrl = (url) => (URL.canParse(url) ? withoutScheme(new URL(url).href) : url);
  const forms = name.startsWith("/")
    ? [name]
    : [name, `/${name}`, asUrl(name), asUrl(`http://${name}`)];
  const bare = forms.map((form) => form.split("#")[0]);
  const otherEnding = bare.map((form) => (form.endsWith("/") ? form.slice(0, -1) : `${form}/`));
  return (
    [...forms, ...bare, ...otherEnding].map((form) => index.get(typed(form))).find(Boolean) ?? []
  );
}

function pagesLike(text, most) {
  const holds = searchFor(text.trim());
  const found = [];
  for (const id of pageIds) if (holds(id) && found.push(shortened(strings[id])) === most) break;
  return found;
}
