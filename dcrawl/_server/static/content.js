// One page's content, in a dialog. It is shown as text, whatever markup it holds.

import { get } from "./api.js";
import { el, outLink, patch } from "./dom.js";
import { capital, sentence } from "./format.js";
import { select, withCode } from "./parts.js";

/** A table's column of buttons, for rows that have a `url` and perhaps a `request_hash`. */
export const viewColumn = (path) => ["", "action", ({ url, request_hash: hash }) => {
  const key = hash ? `${url}#${hash}` : url;
  return el("button.plain", { "aria-label": `View ${key}`, onclick: () => view(path, key) }, "View");
}];

async function view(path, url) {
  const asking = new AbortController();
  const [tools, body] = [el("div.tools"), el("div.text", el("p.muted", "Looking…"))];
  const close = el("button", { autofocus: true, onclick: () => dialog.close() }, "Close");
  const dialog = el("dialog.card", { "aria-label": "Content", closedby: "any" },
    el("header", el("b", outLink(url)), tools, close), body);
  dialog.onclose = () => {
    asking.abort();
    dialog.remove();
  };
  document.querySelector("main").append(dialog);
  dialog.showModal();

  try {
    const { texts, shortened, note } = await get(`${path}/content`, { url }, asking.signal);
    const choices = Object.keys(texts).map((part) => [part === "html" ? "HTML" : capital(part), part]);
    const [choice, save] = [select("Part", Object.fromEntries(choices), show), el("a.button", "Save")];
    function show() {
      const part = choice.value;
      save.href = `${path}/content/download?${new URLSearchParams({ url, part })}`;
      patch(body,
        note && el("p.muted", withCode(note)),
        shortened.includes(part) && el("p.muted", "This is its beginning. Save gives all of it."),
        el("pre", texts[part]));
    }
    save.target = "_blank";
    tools.append(choice, save);
    show();
  } catch (error) {
    patch(body, el("p.alarm", sentence(error.message)));
  }
}
