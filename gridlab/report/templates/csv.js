// Saving a table as CSV, in which figures are numbers and names stay text.

const PLAIN_NUMBER = /^-?\d[\d,]*(\.\d+)?(e[+-]?\d+)?%?$/;
const TIME = /^\d{4}-\d\d-\d\d \d\d:\d\d/;
const MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
const FORMULA = /^\s*[=+\-@]|^[\t\r]/;
// A spreadsheet would turn the branch 2-3 into a date, and the unit 007 into a 7.
const NUMBER_OR_DATE = new RegExp(`^(?=.*\\d)(${MONTH}|[\\d\\s.,:/%e+-])+$|^(true|false)$`, "i");

function csvCell(text, kind) {
  if (text === "-") return "";
  if (kind !== "names" && kind !== "words" && PLAIN_NUMBER.test(text))
    return text.replaceAll(",", "");
  const mistaken = FORMULA.test(text) || (NUMBER_OR_DATE.test(text) && !TIME.test(text));
  return `"${mistaken ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function saveCsv(subject, titles, kinds, rows) {
  const lines = [
    titles.map((title) => csvCell(title, "words")),
    ...rows.map((row) => row.map((text, k) => csvCell(text, kinds[k]))),
  ];
  // The byte order mark tells Excel that the file is UTF-8.
  const text = `\ufeff${lines.map((cells) => cells.join(",")).join("\r\n")}\r\n`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  const name = subject
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "_")
    .replace(/^_|_$/g, "");
  make("a", { href, download: `${name.slice(0, 60) || "table"}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
