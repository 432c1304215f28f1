// Making elements. Text is only ever added as text, so no name can be taken for markup.

const SVG = "http://www.w3.org/2000/svg";

/** An attribute that starts with "on" is a listener. Children that are false or null are skipped. */
function make(tag, attributes = {}, ...children) {
  const inSvg = tag.startsWith("svg:");
  const node = inSvg ? document.createElementNS(SVG, tag.slice(4)) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return node;
}

function button(text, onclick, attributes = {}) {
  return make("button", { type: "button", onclick, ...attributes }, text);
}

const grouped = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const range = (from, to) => Array.from({ length: to - from }, (_, k) => from + k);
const sum = (values) => values.reduce((total, value) => total + value, 0);

function drawPlot(plot, { data, layout }) {
  return Plotly.newPlot(plot, data, layout, {
    responsive: true,
    displaylogo: false,
    showSendToCloud: false,
    modeBarButtonsToRemove: ["select2d", "lasso2d"],
  });
}
