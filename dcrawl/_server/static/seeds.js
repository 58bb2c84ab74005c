// The fields for seeds: pasted text, a file, and the columns of either.

import { FOR_LONG_LISTS } from "./api.js";
import { el } from "./dom.js";
import { edits, field } from "./fields.js";
import { bytes } from "./format.js";

const HELP = "URLs, one a line, or cells pasted from a spreadsheet. Each host is a site.";
const KEEP = "Copied into `meta` on each record of the row’s site. One a line.";

/** `{fields, node, read()}`, where `read` gives a promise of the API's fields. */
export function seedFields(schemas) {
  const urls = field("urls", { ...schemas.urls, description: HELP }, "Seed list");
  urls.input.placeholder = "https://example.com/";
  const file = field("file", { ...schemas.file, description: "Plain text or CSV, up to 3 MB." }, "Seed file");
  const columns = [
    field("url_column", { ...schemas.url_column, description: "Its heading or number." }, "URL column"),
    field("keep", { ...schemas.keep, description: KEEP }, "Columns to keep"),
  ];

  async function read() {
    const [chosen] = file.input.files;
    // The text goes untrimmed, so that the server numbers its lines as they stand here.
    const given = { ...edits(columns), urls: urls.text };
    return chosen ? { ...given, file: await inBase64(chosen, schemas.file.maxLength) } : given;
  }

  const node = [urls.node, file.node,
    el("details", el("summary", "Columns of a table"), el("div.fields", columns.map((each) => each.node)))];
  return { fields: [urls, file, ...columns], node, read };
}

/** The file's bytes, so that the server finds its encoding as `-i` does. */
function inBase64(file, longest) {
  return new Promise((resolve, reject) => {
    const fail = (problem) => reject(Object.assign(new Error(`file ${problem}`), { field: "file" }));
    const most = (longest * 3) / 4;
    if (file.size > most) return fail(`is over ${bytes(most)}: ${FOR_LONG_LISTS}`);
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(";base64,")[1] ?? "");
    reader.onerror = () => fail("has changed or gone: choose it again");
    reader.readAsDataURL(file);
  });
}
