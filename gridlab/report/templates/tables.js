// Tables that sort, grow on request and save as CSV.

const MORE_ROWS = 100;
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** What a cell shows. A scan's page replaces this, to link its hours and elements. */
const cells = { content: (text) => text };

/** In either direction, "no solution" and the like come first, and dashes last. */
function sorted(rows, column, kind, direction) {
  const keyed = rows.map((row) => {
    const text = row[column];
    const value = parseFloat(text.replace("−", "-").replace(/^[≥≤≈ ]+|,/g, ""));
    const wordy = kind === "figures" && Number.isNaN(value);
    const group = text === "-" ? 3 : text === "no solution" ? 0 : wordy ? 1 : 2;
    return { row, text, value, group };
  });
  const order = (a, b) => (kind === "figures" ? a.value - b.value || 0 : byName(a.text, b.text));
  return keyed.sort((a, b) => a.group - b.group || direction * order(a, b)).map(({ row }) => row);
}

/** `styles` are the columns' classes, each starting with its kind. `total` may exceed the rows. */
function dataTable({ subject = "", titles, styles, rows, shown = rows.length, total, rest = "" }) {
  const kinds = styles.map((style) => style.split(" ")[0]);
  const [fewest, caption, body] = [shown, make("caption"), make("tbody")];
  total ??= rows.length;
  let ordered = rows;

  function sortBy(column) {
    const head = heads[column];
    const next = { ascending: "descending", descending: "none" }[head.ariaSort] ?? "ascending";
    for (const other of heads) other.ariaSort = other === head ? next : "none";
    const direction = next === "ascending" ? 1 : -1;
    ordered = next === "none" ? rows : sorted(rows, column, kinds[column], direction);
    fill();
  }

  function fill() {
    const visible = ordered.slice(0, shown);
    const cell = (text, k) => make("td", { class: styles[k] }, cells.content(text, kinds[k]));
    body.replaceChildren(...visible.map((row) => make("tr", {}, row.map(cell))));
    const part = `the first ${grouped(visible.length)} of ${grouped(total)}`;
    caption.textContent = visible.length < total ? `${subject}: ${part}` : subject;
    caption.hidden = !caption.textContent;
    more.hidden = rows.length <= fewest;
    more.textContent = shown < rows.length ? "Show more" : "Show fewer";
  }

  const heads = titles.map((title, k) => {
    const label = rows.length > 1 && title ? button(title, () => sortBy(k)) : title;
    return make("th", { class: styles[k], scope: "col" }, label);
  });
  const more = button("", () => {
    shown = shown < rows.length ? shown + MORE_ROWS : fewest;
    fill();
  });
  const save = button("Save as CSV", () =>
    saveCsv(subject || titles.join(" "), titles, kinds, ordered),
  );
  const cut = rows.length < total && `This page holds the first ${grouped(rows.length)}. ${rest}`;
  fill();
  return make(
    "div",
    { class: "table" },
    make("table", {}, caption, make("thead", {}, make("tr", {}, heads)), body),
    make("div", { class: "tools" }, more, save, cut && make("span", {}, cut)),
  );
}

/** In the place of a table that came with the page. */
function enliven(holder) {
  const heads = Array.from(holder.querySelectorAll("th"));
  const texts = (row) => Array.from(row.cells, (cell) => cell.textContent);
  const rows = Array.from(holder.querySelectorAll("tbody tr"), texts);
  const { subject, total, more } = JSON.parse(holder.dataset.table);
  const [titles, styles] = [heads.map((th) => th.textContent), heads.map((th) => th.className)];
  const all = [...rows, ...more];
  holder.replaceWith(dataTable({ subject, titles, styles, rows: all, shown: rows.length, total }));
}
