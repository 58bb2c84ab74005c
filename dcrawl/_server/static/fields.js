// Form fields for crawl options, made from the API's own schema.

import { get } from "./api.js";
import { el } from "./dom.js";
import { capital, sentence, words } from "./format.js";
import { withCode } from "./parts.js";

let schemas = null;

/** The properties of one of the OpenAPI document's schemas. */
export async function propertiesOf(schemaName) {
  schemas ??= (await get("openapi.json")).components.schemas;
  return schemas[schemaName].properties;
}

/** `{name, node, input, read(), write(value)}`. An empty field reads as null. */
export function field(name, schema, label = capital(words(name))) {
  const types = (schema.anyOf ?? [schema]).map((each) => each.type);
  const type = types.includes("array") ? "array" : types[0];
  const input = inputFor(type, schema);
  Object.assign(input, { name, spellcheck: false, autocomplete: "off" });
  const help = schema.description?.replace("Repeatable.", "One a line.");
  const node = el(type === "boolean" ? "label.field.check" : "label.field",
    el("span", label), input, help && el("small", withCode(help)));

  function read() {
    if (type === "boolean") return input.checked || null;
    const text = input.value.trim();
    if (!text) return null;
    if (type === "array") return text.split("\n").map((line) => line.trim()).filter(Boolean);
    // What is no number goes as it is, and the server says what is wrong with it.
    return ["integer", "number"].includes(type) && isFinite(text) ? Number(text) : text;
  }

  const write = (value) => (input.value = [value ?? ""].flat().join("\n"));
  return { name, node, input, read, write };
}

function inputFor(type, schema) {
  if (type === "boolean") return el("input", { type: "checkbox" });
  if (schema.enum) {
    return el("select", schema.enum.map((choice) =>
      el("option", { selected: choice === schema.default }, choice)));
  }
  const form = schema["x-form"]?.replaceAll("'", "");
  if (type === "array") return el("textarea", { rows: 2, placeholder: form !== "RE" && form });
  if (type === "string") return el("input", { placeholder: schema.default ?? form });
  return el("input", { inputmode: "decimal", placeholder: schema.default ?? "No limit" });
}

/** Runs `action` on submit. It returns a message, or throws an error that may name a field. */
export function onSubmit(form, message, action) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    for (const input of form.elements) input.ariaInvalid = null;
    form.querySelector(".field .alarm")?.remove();
    try {
      message.replaceChildren((await action()) ?? "");
    } catch (error) {
      const input = error.field && form.elements.namedItem(error.field);
      const text = error.message.replace(/^\w+/, words);
      const complaint = el("small.alarm", { role: "alert" }, sentence(text));
      message.replaceChildren(input ? "" : complaint);
      if (input) blame(input, complaint);
    } finally {
      form.ariaBusy = null;
    }
  });
}

function blame(input, complaint) {
  input.closest("details")?.setAttribute("open", "");
  input.ariaInvalid = "true";
  input.after(complaint);
  input.focus();
}
