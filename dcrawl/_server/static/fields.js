// Form fields for crawl options, made from the API's own schema.

import { get } from "./api.js";
import { el } from "./dom.js";
import { capital, words } from "./format.js";
import { withCode } from "./parts.js";

const PLACEHOLDERS = { expire: "Never", content: "markdown, text or html, one a line" };

let schemas = null;

/** The properties of one of the OpenAPI document's schemas. */
export async function propertiesOf(schemaName) {
  schemas ??= (await get("openapi.json")).components.schemas;
  return schemas[schemaName].properties;
}

export const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

/**
 * `text` is what the field holds, and `saved` what it held before it was edited.
 * `read()` gives its value for the API, which is null if it is empty.
 */
export function field(name, schema, label = capital(words(name))) {
  const types = (schema.anyOf ?? [schema]).map((each) => each.type);
  const type = types.includes("array") ? "array" : types[0];
  const input = inputFor(type, schema);
  Object.assign(input, { name, spellcheck: false, autocomplete: "off" });
  if (name in PLACEHOLDERS) input.placeholder = PLACEHOLDERS[name];
  const help = schema.description?.replace("Repeatable.", "One a line.");
  const node = el(type === "boolean" ? "label.field.check" : "label.field",
    el("span", label), input, help && el("small", withCode(help)));

  return {
    name, label, schema, node, input,
    saved: schema.enum ? schema.default : "",
    get text() {
      return type === "boolean" ? (input.checked ? "true" : "") : input.value;
    },
    set text(text) {
      if (text !== this.text) input[type === "boolean" ? "checked" : "value"] = text;
    },
    get isEdited() {
      return this.text !== this.saved;
    },
    read() {
      const text = this.text.trim();
      if (!text) return null;
      if (type === "boolean") return true;
      if (type === "array") return linesOf(text);
      // What is no number goes as it is, and the server says what is wrong with it.
      return ["integer", "number"].includes(type) && isFinite(text) ? Number(text) : text;
    },
    /** Shows the server's value, unless the field has been edited. */
    show(value) {
      if (this.isEdited) return;
      this.text = this.saved = value === false ? "" : [value ?? ""].flat().join("\n");
    },
  };
}

function inputFor(type, schema) {
  if (type === "boolean") return el("input", { type: "checkbox" });
  if (schema.contentEncoding) return el("input", { type: "file" });
  if (schema.enum) {
    return el("select", schema.enum.map((choice) =>
      el("option", { selected: choice === schema.default }, choice)));
  }
  const form = schema["x-form"]?.replaceAll("'", "");
  if (type === "array") return el("textarea", { rows: 2, placeholder: form !== "RE" && form });
  if (type === "string") return el("input", { placeholder: schema.default ?? form });
  return el("input", { inputmode: "decimal", placeholder: schema.default ?? "No limit" });
}

/** The values of the fields that have been edited, by name. */
export const edits = (fields) =>
  Object.fromEntries(fields.filter((each) => each.isEdited).map((each) => [each.name, each.read()]));
