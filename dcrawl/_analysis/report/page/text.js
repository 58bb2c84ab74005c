// The report's data, and how its values are shown. Crawled text enters the page only as text
// nodes and checked links.
"use strict";

// A table has a list of columns. A cell is a number, a place in `strings`, or a list of places.
const data = JSON.parse(document.getElementById("data").textContent);
const strings = data.strings.map((text) => text ?? "");
const NUMERIC = ["number", "bytes", "seconds"];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const button = (properties, ...children) =>
  element("button", { type: "button", ...properties }, ...children);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function decoded(escapes) {
  try {
    return decodeURI(escapes);
  } catch {
    return escapes;
  }
}

// Returns text as people type it: `/caf%C3%A9` as `/café`.
const typed = (text) => text.replace(/(%[0-9a-f]{2})+/gi, decoded).normalize();

// Returns a URL without the site's origin, and with those letters decoded that can be seen.
function shortened(url) {
  const path = url.startsWith(`${data.origin}/`) ? url.slice(data.origin.length) : url;
  const ifVisible = (escapes) =>
    /[\p{C}\p{Z}]/u.test(decoded(escapes)) ? escapes : decoded(escapes);
  return path.replace(/(%[89a-f][0-9a-f])+/gi, ifVisible);
}

function link(id) {
  const url = strings[id];
  if (!/^https?:\/\//.test(url)) return element("bdi", {}, url);
  const properties = { href: url, title: url, target: "_blank", rel: "noopener noreferrer" };
  return element("a", properties, url === `${data.origin}/` ? url : shortened(url));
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
  const wanted = typed(text).toLowerCase();
  const known = new Int8Array(strings.length);
  return (id) => (known[id] ||= typed(strings[id]).toLowerCase().includes(wanted) ? 1 : -1) > 0;
}
