"""A single-page app. Every route is the same empty shell, filled in from an API."""

import json

from tests.support.website import Answer, html, moved, plain

SHELL = Answer("""<!doctype html><title>Loading</title>
<link rel=stylesheet href=/shop.css><script type=module src=/shop.js></script>
<div id=app></div><noscript>This shop needs JavaScript.</noscript>""")

STYLE = "@font-face {font-family: shop; src: url(/shop.woff2)} body {font-family: shop}"

API = "export const get = async (path) => (await fetch(path)).json();"

APP = """
import { get } from "./api.js";

async function show() {
  if (location.pathname === "/") history.replaceState(null, "", "/teas/");
  const slug = location.pathname.slice("/teas/".length);
  const view = await get(`/api/${slug || "list"}`);
  const extras = await Promise.all(view.extras.map((url) => get(url).catch(() => "unavailable")));
  document.title = view.title;
  app.innerHTML = `<main><h1>${view.title}</h1><img src="/photo.jpg" alt="">
    <p>${view.text}</p><ul>${extras.map((extra) => `<li>${extra}</li>`).join("")}</ul>
    ${view.links.map((link) => `<a href="${link}">${link}</a>`).join(" ")}</main>`;
}

addEventListener("popstate", show);
addEventListener("click", (event) => {
  if (!event.target.pathname?.startsWith("/teas/")) return;
  event.preventDefault();
  history.pushState(null, "", event.target.href);
  show();
});
show();
"""


def data(value, **answer):
    return Answer(json.dumps(value), headers={"Content-Type": "application/json"}, **answer)


def view(title, text="", links=(), extras=(), **answer):
    return data({"title": title, "text": text, "links": links, "extras": extras}, **answer)


def routes(extras=()):
    """The page of sencha also lists what it gets from each URL in `extras`."""
    return {
        "/robots.txt": plain("User-agent: *\nDisallow: /private/"),
        "/shop.js": moved("/v2/shop.js"),
        "/v2/shop.js": Answer(APP, headers={"Content-Type": "text/javascript"}),
        "/v2/api.js": Answer(API, headers={"Content-Type": "text/javascript"}),
        "/shop.css": Answer(STYLE, headers={"Content-Type": "text/css"}),
        "/": SHELL,
        "/teas/assam": SHELL,
        "/teas/sencha": SHELL,
        "/about": html("/", title="About"),
        "/api/list": view("Teas", links=["assam", "sencha", "/about"]),
        "/api/assam": moved("/api/v2/assam"),
        "/api/v2/assam": view("Assam", "Malty and strong."),
        "/api/sencha": view("Sencha", "Steamed, not roasted: 煎茶.", extras=extras),
    }


def open_data(value):
    """Data that a page of any origin may read."""
    answer = data(value)
    answer.headers["Access-Control-Allow-Origin"] = "*"
    return answer
