// What all forms do: keep a draft, mark edits, and show the server's errors and warnings.

import { send } from "./api.js";
import { el, patch } from "./dom.js";
import { restoreDraft, saveDraft } from "./drafts.js";
import { sentence } from "./format.js";
import { withCode } from "./parts.js";

const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * `submit(request)` sends the form by `request(method, path, body)`, and may return a message.
 * The server refuses the first try if it has warnings. A second one, with no edit between, goes on.
 */
export function form({ draft, fields, button, submit }, ...content) {
  const start = el("button.primary", button);
  const discard = el("button.plain", { type: "button", onclick: discardEdits }, "Discard");
  const message = el("p.message", { role: "status" });
  const warnings = el("ul.warnings", { role: "alert" });
  const node = el("form", { oninput, onsubmit },
    el("fieldset.form", content, warnings, el("footer", start, discard, message)));
  let key = restoreDraft(draft, fields) ?? randomKey();
  let seen = []; // the warnings that are shown

  function update(text = "") {
    const isKept = saveDraft(draft, fields, key);
    for (const each of fields) each.node.classList.toggle("edited", each.isEdited);
    discard.hidden = !fields.some((each) => each.isEdited || each.isLacking);
    const state = isKept ? "Unsaved edits." : "Unsaved edits, which a reload would lose.";
    patch(message, [text, !discard.hidden && state].filter(Boolean).join(" "));
    const lacking = fields.filter((each) => each.isLacking).map(({ label, input }) =>
      `${label}: a draft keeps no ${input.type === "file" ? "file" : "secret"}, so give it again`);
    patch(warnings, [...lacking, ...seen].map((each) => el("li", inWords(each, fields))));
    start.textContent = seen.length ? `${button} anyway` : button;
  }

  function oninput({ target }) {
    fields.find((each) => each.input === target).isLacking = false;
    seen = [];
    update();
  }

  function discardEdits() {
    for (const each of fields) Object.assign(each, { text: each.saved, isLacking: false });
    [key, seen] = [randomKey(), []];
    clearComplaint();
    for (const { input } of fields) input.dispatchEvent(new Event("input"));
    update();
  }

  function clearComplaint() {
    for (const { input } of fields) input.ariaInvalid = null;
    node.querySelector(".complaint")?.remove();
  }

  async function request(method, path, body) {
    const query = `?strict=${seen.length === 0}`;
    const answer = await send(method, path + query, body, { "Idempotency-Key": key });
    return { ...answer, warnings: answer.warnings.filter((each) => !seen.includes(each)) };
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    clearComplaint();
    const sent = fields.map((each) => each.text);
    try {
      const outcome = await submit(request);
      fields.forEach((each, index) => settle(each, sent[index]));
      [key, seen] = [randomKey(), []];
      update(outcome);
    } catch (error) {
      if (error.status === 409 && error.warnings.length) seen = error.warnings;
      else complain(error);
      update();
    } finally {
      node.ariaBusy = null;
    }
  }

  /** Takes what was sent as saved. An edit that was made meanwhile stays an edit. */
  function settle(each, sent) {
    each.isLacking = false;
    if (each.mirrors) each.saved = sent;
    else if (each.text === sent) each.text = each.saved;
  }

  function complain({ status, field, message: text, warnings: causes = [] }) {
    const advice = status === 0 && " Try again: nothing will be done twice.";
    const complaint = el("div.complaint.alarm", { role: "alert" }, inWords(text, fields), advice,
      el("ul.warnings", causes.map((cause) => el("li", inWords(cause, fields)))));
    const { input } = fields.find((each) => each.name === field) ?? {};
    if (!input) return warnings.after(complaint);
    reveal(input);
    input.ariaInvalid = "true";
    input.after(complaint);
    input.focus();
  }

  // The second click of a double click would pass over warnings that nobody has read.
  start.onclick = ({ detail }) => detail < 2;
  for (const each of fields) if (each.isEdited || each.isLacking) reveal(each.input);
  update();
  return node;
}

const reveal = (input) => input.closest("details")?.setAttribute("open", "");

/** A message of the API, with the fields' labels in place of their names and flags. */
function inWords(text, fields) {
  const labelOf = (name) => fields.find((each) => each.name === name.replaceAll("-", "_"))?.label;
  return withCode(sentence(text
    .replace(/^(\w+)( (?=['"]))?/, (all, name, beforeValue) =>
      labelOf(name) ? labelOf(name) + (beforeValue ? ": " : "") : all)
    .replace(/(?<= )--([\w-]+)/g, (flag, name) => (labelOf(name) ? `“${labelOf(name)}”` : flag))));
}
