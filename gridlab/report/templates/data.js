// The scan's data, as `explorer/data.py` packs it.

const DAY_MS = 86_400_000;

const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

async function unpacked(base64) {
  const stream = new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

const scan = await unpacked(document.getElementById("explorer").textContent);
const { hours, elements, years } = scan;

const cellOf = (column, row) => column.cells[column.codes[row]];
const titled = (columns, title) => columns.find((column) => column.title === title);
const timeOf = (row) => cellOf(titled(hours.overview, "Hour"), row);
const outcomeOf = (row) => cellOf(titled(hours.overview, "Outcome"), row);
const hourCount = hours.worstFirst.length;
const rowAt = new Map(range(0, hourCount).map((row) => [timeOf(row), row]));
const elementNamed = new Map(elements.names.map((name, element) => [name, element]));
const isBus = (element) => element < elements.buses;

const onlineBits = bytesOf(hours.online);

function isOnline(unit, row) {
  const byte = onlineBits[unit * Math.ceil(hourCount / 8) + (row >> 3)];
  return Boolean(byte & (128 >> (row & 7)));
}

/** A table of these rows of packed columns, without the columns that have nothing in them. */
function tableOf(columns, rows, options) {
  const filled = columns.filter((column) => rows.some((row) => cellOf(column, row) !== "-"));
  const isShort = (column) => rows.every((row) => cellOf(column, row).length < 24);
  return dataTable({
    titles: filled.map((column) => column.title),
    styles: filled.map((column) => column.kind + (isShort(column) ? " short" : "")),
    rows: rows.map((row) => filled.map((column) => cellOf(column, row))),
    ...options,
  });
}
