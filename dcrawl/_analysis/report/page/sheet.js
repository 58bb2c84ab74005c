// Handing rows of text and numbers to a spreadsheet, by the rules of `formats/spreadsheet.py`.

const CONTROL = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g;
const FORMULA = /(^|;)(?=[\s"'\u200b]*[-=+@\uff0d\uff1d\uff0b\uff20])/g;

function sheetCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = value
    .replace(CONTROL, "\ufffd")
    .replace(/[\t\r\n]/g, " ")
    .replace(FORMULA, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const sheetText = (rows, separator) =>
  rows.map((row) => `${row.map(sheetCell).join(separator)}\r\n`).join("");

// `navigator.clipboard` is missing on a dashboard that is served without TLS.
function copyRows(rows) {
  document.oncopy = (event) => {
    event.clipboardData.setData("text/plain", sheetText(rows, "\t"));
    event.preventDefault();
  };
  const isCopied = document.execCommand("copy");
  document.oncopy = null;
  return isCopied;
}

function saveRows(rows, name) {
  const file = new Blob(["\ufeff", sheetText(rows, ",")], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  element("a", { href, download: `${name.toLowerCase().replace(/\W+/g, "-")}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
