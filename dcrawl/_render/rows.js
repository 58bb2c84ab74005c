// Keeps the rows that a list drops or reuses once they are scrolled past. Runs beside observer.js.

const dropped = new Map(); // for each such list: copies of its lost rows, and the row that stays
let before = new Map(); // for each element: its copy from before the last step
let places = new Map(); // for each copy: its element, and where that was on the screen

function rememberRows() {
  if (touched.size || !before.size) {
    before = new Map();
    flatCopy(document.documentElement, before);
    touched.clear();
  }
  places = new Map();
  for (const [element, copy] of before) {
    const { top, bottom } = element.getBoundingClientRect();
    places.set(copy, { element, top, bottom });
  }
}

// Returns whether any list has lost rows in a step of this distance.
function keepDroppedRows(scroller, view, distance) {
  const lists = new Set([...touched].map((node) => listAround(node, scroller, view)));
  lists.delete(null);
  return [...lists].filter((list) => keepRowsOf(list, view, distance)).length > 0;
}

// The nearest element whose children covered much of the scroller's view.
function listAround(node, scroller, view) {
  for (let list = node; list; list = list.parentNode ?? list.host) {
    if (!before.has(list) || !list.isConnected) continue;
    const rows = rowsBefore(list).map((row) => places.get(row));
    const top = rows.reduce((least, row) => Math.min(least, row.top), Infinity);
    if (rows.some((row) => row.bottom - top >= view.height / 2)) return list;
    if (list === scroller || isPinned(list)) break;
  }
  return null;
}

function keepRowsOf(list, view, distance) {
  const now = flatCopy(list, new Map(), list);
  const shown = new Set([...innermost(now).children].map(wordsOf));
  const isLost = (row) => {
    const { element, top } = places.get(row);
    if (top - distance >= view.top || !wordsOf(row) || shown.has(wordsOf(row))) return false;
    // A row that has changed where it stands is neither dropped nor reused.
    const hasStayed = Math.abs(element.getBoundingClientRect().top - (top - distance)) < 2;
    return !(element.isConnected && (hasStayed || isPinned(element)) && wordsOf(element));
  };
  const rows = rowsBefore(list);
  const lost = rows.filter(isLost).sort((a, b) => places.get(a).top - places.get(b).top);
  if (!lost.length) return false;
  if (!dropped.has(list)) dropped.set(list, { rows: [], heading: wordsOf(rows[0]) });
  for (const row of lost) {
    dropped.get(list).rows.push(row);
    places.delete(row);
  }
  return true;
}

// Puts the lost rows back into a list's copy, after its first row if that has stayed.
function restoreRows(list, copy) {
  const { rows, heading } = dropped.get(list);
  const parent = innermost(copy);
  const first = parent.firstElementChild;
  const next = first && wordsOf(first) === heading ? first.nextSibling : first;
  for (const row of rows) parent.insertBefore(row.cloneNode(true), next);
}

function rowsBefore(list) {
  return [...innermost(before.get(list)).children].filter((row) => places.has(row));
}

const isPinned = (element) => /fixed|sticky/.test(getComputedStyle(element).position);

// Some lists build the wrappers around their rows anew each time.
function innermost(list) {
  const only = list.childElementCount === 1 && list.firstElementChild;
  return only && only.childElementCount && !only.matches("tr, li") ? innermost(only) : list;
}

function wordsOf(row) {
  const link = row.matches("[href]") ? row : row.querySelector("[href], [src]");
  return row.textContent.trim() + (link?.getAttribute("href") ?? link?.getAttribute("src") ?? "");
}
