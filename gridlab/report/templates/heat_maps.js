// Opening an hour from a heat map, by a click or from the keyboard.

const MOVES = {
  ArrowUp: -1,
  ArrowDown: 1,
  ArrowLeft: -24,
  ArrowRight: 24,
  PageUp: -672,
  PageDown: 672,
};

/** Cells are counted hour by hour from the first day. The plot's `meta` has each one's row. */
function openHoursFrom(plot) {
  const { rows, firstDay, worstCell } = plot.layout.meta;
  const status = make("p", { class: "faint cursor", role: "status" });
  let cursor = worstCell;

  function open(cell) {
    Plotly.Fx.unhover(plot);
    if (rows[cell] >= 0) openHour(rows[cell]);
  }

  function showCursor() {
    const [day, hour, row] = [Math.floor(cursor / 24), cursor % 24, rows[cursor]];
    const [x0, x1] = [day, day + 1].map((k) =>
      new Date(Date.parse(firstDay) + k * DAY_MS).toISOString().slice(0, 10),
    );
    const frame = (place) => ({ type: "rect", line: { color: "#1c2430", width: 1 }, ...place });
    const across = frame({ xref: "paper", x0: 0, x1: 1, y0: hour - 0.5, y1: hour + 0.5 });
    Plotly.relayout(plot, { shapes: [across, frame({ x0, x1, y0: -0.5, y1: 23.5 })] });
    status.textContent =
      row < 0 ? "Not in the study." : `${timeOf(row)}: ${outcomeOf(row)}. Enter opens it.`;
  }

  plot.on("plotly_click", ({ points }) => {
    const [hour, day] = points[0].pointNumber;
    open(24 * day + hour);
  });
  plot.addEventListener("keydown", (event) => {
    if (event.target !== plot || !(event.key === "Enter" || event.key in MOVES)) return;
    event.preventDefault();
    if (event.key === "Enter") return open(cursor);
    if (cursor + MOVES[event.key] in rows) cursor += MOVES[event.key];
    showCursor();
  });
  plot.addEventListener("focus", () => plot.matches(":focus-visible") && showCursor());
  plot.addEventListener("blur", () => {
    if (status.textContent) Plotly.relayout(plot, { shapes: [] });
    status.textContent = "";
  });
  const ariaLabel = `${plot.previousElementSibling.textContent}. Arrow keys choose an hour.`;
  Object.assign(plot, { tabIndex: 0, role: "application", ariaLabel });
  plot.parentElement.append(status);
}
