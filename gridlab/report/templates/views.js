// Which parts of the grid are drawn, and the legend of their marks.

const WHOLE_BUSES = 150; // a larger grid is drawn only around its trouble
const NEAR_BUSES = 28;
const MOST_PICTURES = 4;

const around = (element) => Array.from(nearest(busesOf(element), NEAR_BUSES).keys());

/** Of the marks that show among these buses. */
function legend(marks, buses) {
  const drawn = new Set(buses);
  const shows = (element) => busesOf(element).every((bus) => drawn.has(bus));
  const failing = Array.from(marks.limit.keys()).filter(shows);
  const key = (style, symbol, ...words) =>
    make("li", {}, make("span", { class: `key ${style}` }, symbol), words);
  const outage = (element) =>
    key("outage", `${rankOf(element)}`, "Loss of ", elementLink(elements.names[element]));
  return make(
    "ul",
    { class: "legend" },
    failing.some(isBus) && key("bus", "", "Bus that fails a criterion"),
    !failing.every(isBus) && key("line", "", "Overloaded branch"),
    Array.from(marks.fault.keys()).some(shows) && key("fault", "", "Line with an unstable fault"),
    Array.from(marks.weak.keys()).some(shows) && key("weak", "", "Weakest bus"),
    elements.lines.some(([element, , , on]) => !on && shows(element)) &&
      key("out", "", "Out of service"),
    buses.length < elements.buses && key("edge", "", "Has branches that are not drawn"),
    marks.outages.filter(shows).map(outage),
  );
}

/** For the panel. */
function neighbourhood(element, marks) {
  const buses = around(element);
  if (!buses.length) return false;
  const frame = { width: 780, mostHeight: 400 };
  return [picture(`Around ${elements.names[element]}`, buses, marks, frame), legend(marks, buses)];
}

/** The worst outage, the commonest violation and fault, the weakest bus, and the next of each. */
function troubleSpots(marks) {
  const byHours = (hoursOf) =>
    Array.from(hoursOf.keys()).sort((a, b) => hoursOf.get(b) - hoursOf.get(a));
  const queues = [marks.outages, ...[marks.limit, marks.fault, marks.weak].map(byHours)];
  return range(0, 20).flatMap((place) => queues.flatMap((queue) => queue.slice(place, place + 1)));
}

/** The whole of a small grid, and of a large one the neighbourhoods of the worst trouble. */
function overview(marks) {
  const words =
    "A larger mark stands for more hours, and a number is an outage's rank. A click opens the year.";
  const hint = make("p", { class: "faint" }, words);
  if (elements.buses <= WHOLE_BUSES) {
    const [buses, mostHeight] = [
      range(0, elements.buses),
      Math.min(720, 200 + 10 * elements.buses),
    ];
    const whole = picture("The grid", buses, marks, { width: 1000, mostHeight, asMap: true });
    return [whole, legend(marks, buses), hint];
  }
  const [pictures, drawn] = [[], new Set()];
  for (const element of troubleSpots(marks)) {
    if (pictures.length === MOST_PICTURES || busesOf(element).every((bus) => drawn.has(bus)))
      continue;
    const [title, buses] = [`Around ${elements.names[element]}`, around(element)];
    pictures.push(picture(title, buses, marks, { width: 488, mostHeight: 420, asMap: true }));
    for (const bus of buses) drawn.add(bus);
  }
  if (!pictures.length)
    return [make("p", {}, "No place is marked. The search draws any bus's neighbourhood.")];
  return [make("div", { class: "columns-2" }, pictures), legend(marks, Array.from(drawn)), hint];
}
