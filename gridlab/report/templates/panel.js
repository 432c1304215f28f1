// The panel in which an hour or an element opens, and the links that open it.

const panel = document.getElementById("panel");
const trail = []; // the views that led to the one shown, which is the last

/** A view is a function that gives a `title`, its `tools` and its `content`. */
function openView(view, { replace = false } = {}) {
  if (!panel.open) trail.length = 0;
  if (replace) trail.pop();
  trail.push(view);
  const focused = panel.open && document.activeElement.closest("header") && document.activeElement;
  const { title, tools = [], content } = view();
  const back = () => openView(trail.splice(-2)[0]);
  const heading = make("h2", { id: "panel-title", tabindex: -1 }, title);
  const buttons = [trail.length > 1 && button("Back", back), ...tools];
  buttons.push(button("Close", () => panel.close()));
  for (const plot of panel.querySelectorAll(".plot")) Plotly.purge(plot);
  panel.replaceChildren(
    make("header", {}, heading, make("div", { class: "tools" }, buttons)),
    make("div", { class: "content" }, content),
  );
  if (!panel.open) panel.showModal();
  panel.scrollTop = 0;
  // A tool that was pressed keeps the focus, so that it can be pressed again.
  const again = buttons.find((tool) => tool.textContent === focused?.textContent && !tool.disabled);
  ((focused && again) || heading).focus();
  for (const plot of panel.querySelectorAll(".plot")) drawPlot(plot, plot.figure);
}

panel.addEventListener("mousedown", (event) => {
  if (event.clientX < panel.getBoundingClientRect().left) panel.close();
});

const openHour = (row, options) => openView(() => hourView(row), options);
const openElement = (element) => openView(() => elementView(element));
const hourLink = (row) => button(timeOf(row), () => openHour(row), { class: "link" });

function elementLink(name, text = name) {
  if (!elementNamed.has(name)) return text;
  return button(text, () => openElement(elementNamed.get(name)), { class: "link" });
}

/** From text such as "207, 208 and 3 more". */
function busLinks(text) {
  return text
    .split(/(\d+)(?=,|$| and)/)
    .map((part, k) => (k % 2 ? elementLink(`bus ${part}`, part) : part));
}

function swatch(colour) {
  return make("span", { class: "swatch", style: `background: ${colour}` });
}

cells.content = (text, kind) => {
  if (kind === "buses") return busLinks(text);
  if (kind === "names") return elementLink(text);
  if (rowAt.has(text)) return hourLink(rowAt.get(text));
  return Object.hasOwn(hours.colours, text) ? [swatch(hours.colours[text]), text] : text;
};

/** Pairs of a title and what it is. */
function facts(pairs, style) {
  const item = ([title, value]) => make("div", {}, make("dt", {}, title), make("dd", {}, value));
  return pairs.length > 0 && make("dl", { class: style }, pairs.map(item));
}
