// A picture of the grid, or of a part of it.
//
// `marks` has `limit`, `weak` and `fault`, each a Map from an element to its hours; `outages`, the
// worst first; and perhaps the element in `focus`.

const rankOf = (outage) => elements.ranked.indexOf(outage) + 1;

/** The buses at which an element, or what its outage takes out, is joined to the grid. */
function busesOf(element) {
  if (isBus(element)) return [element];
  const [lines, unitBuses] = elements.sites[element];
  return [...lines.flatMap((line) => elements.lines[line].slice(1, 3)), ...unitBuses];
}

/** From 0.25 to 1, so that the area of a mark shows its hours. */
function weights(hoursOf) {
  const most = Math.max(3, ...hoursOf.values());
  return (element) =>
    hoursOf.has(element) ? Math.max(0.25, (hoursOf.get(element) / most) ** 0.5) : 0;
}

/** Only what is marked takes the keyboard's focus. The search finds the rest. */
function clickable(element, style, isMarked, ...shapes) {
  const open = () => openElement(element);
  const onkeydown = (event) =>
    ["Enter", " "].includes(event.key) && (event.preventDefault(), open());
  const focusable = isMarked ? { tabindex: 0, role: "button", onkeydown } : {};
  const title = make("svg:title", {}, `${elements.names[element]}: ${elements.about[element]}`);
  return make("svg:g", { class: style, onclick: open, ...focusable }, title, shapes);
}

/** Each line's path, and `spots` along it from the middle out. Parallel circuits bow apart. */
function routes(at) {
  const [found, circuits] = [new Map(), new Map()];
  elements.lines.forEach(([, ...ends], line) => {
    const [from, to] = ends.slice(0, 2).sort((a, b) => a - b);
    if (!at.has(from) || !at.has(to)) return;
    const before = circuits.get(`${from} ${to}`) ?? 0;
    circuits.set(`${from} ${to}`, before + 1);
    const [[x1, y1], [x2, y2]] = [at.get(from), at.get(to)];
    const bow = (7 * Math.ceil(before / 2) * (-1) ** before) / (Math.hypot(x2 - x1, y2 - y1) || 1);
    const point = (along, aside) => [
      x1 + along * (x2 - x1) - aside * (y2 - y1),
      y1 + along * (y2 - y1) + aside * (x2 - x1),
    ];
    const spots = [0.5, 0.65, 0.35, 0.75, 0.25].map((t) => point(t, 4 * t * (1 - t) * bow));
    found.set(line, { d: `M ${x1} ${y1} Q ${point(0.5, 2 * bow).join(" ")} ${x2} ${y2}`, spots });
  });
  return found;
}

function drawLines(paths, marks) {
  const [limit, fault] = [weights(marks.limit), weights(marks.fault)];
  const lit = isBus(marks.focus ?? 0) ? [] : elements.sites[marks.focus][0];
  return Array.from(paths, ([line, { d }]) => {
    const [element, , , inService] = elements.lines[line];
    const [over, unstable] = [limit(element), fault(element)];
    const style = `line ${over ? "limit" : ""} ${inService ? "" : "out"}`;
    const reach = make("svg:path", { d, class: lit.includes(line) ? "focus" : "reach" });
    const path = make("svg:path", { d, "stroke-width": 1.2 + 5 * over });
    const band = make("svg:path", { d, class: "fault", "stroke-width": 5 + 7 * unstable });
    return clickable(element, style, over || unstable, reach, unstable > 0 && band, path);
  });
}

function drawBuses(at, marks) {
  const [limit, weak] = [weights(marks.limit), weights(marks.weak)];
  const lit =
    marks.focus == null ? [] : isBus(marks.focus) ? [marks.focus] : elements.sites[marks.focus][1];
  return Array.from(at, ([bus, [cx, cy]]) => {
    const r = limit(bus) ? 3 + 7 * limit(bus) : 3;
    const circle = (style, radius) => make("svg:circle", { class: style, cx, cy, r: radius });
    const outer = r + (weak(bus) ? 3 + 3 * weak(bus) : 0);
    const leads = neighbours[bus].some((next) => !at.has(next));
    const isMarked = limit(bus) || weak(bus);
    return clickable(
      bus,
      `bus ${limit(bus) ? "limit" : leads ? "edge" : ""} ${isMarked ? "marked" : ""}`,
      isMarked,
      circle(lit.includes(bus) ? "focus" : "reach", outer + 6),
      weak(bus) > 0 && circle("weak", outer),
      circle("dot", r),
      make("svg:text", { x: cx, y: cy - outer - 3 }, elements.names[bus].slice(4)),
    );
  });
}

/** Each has its rank in the year, on its branch or beside its unit's bus. */
function drawOutages(at, paths, marks) {
  const isClear = ([x, y]) =>
    Array.from(at.values()).every((bus) => Math.hypot(bus[0] - x, bus[1] - y) > 22);
  const clearest = (spots) => spots.find(isClear) ?? spots[0];
  return marks.outages.flatMap((element, place) => {
    const [lines, unitBuses] = isBus(element) ? [[], [element]] : elements.sites[element];
    const beside = unitBuses.filter((bus) => at.has(bus)).map((bus) => at.get(bus));
    const spots = lines
      .filter((line) => paths.has(line))
      .map((line) => clearest(paths.get(line).spots));
    if (!spots.length) spots.push(...beside.map(([x, y]) => [x + 17 - 17 * (place % 3), y + 18]));
    return spots.map(([x, y]) => {
      const [rank, width] = [`${rankOf(element)}`, 7 + 7 * `${rankOf(element)}`.length];
      const box = make("svg:rect", { x: x - width / 2, y: y - 7, width, height: 14, rx: 2 });
      return clickable(element, "outage", true, box, make("svg:text", { x, y: y + 4 }, rank));
    });
  });
}

/** `frame` has its `width` and `mostHeight`, and is drawn `asMap` if the file has coordinates. */
function picture(title, buses, marks, frame) {
  const { at, height, located } = layOut(buses, frame);
  const paths = routes(at);
  const shapes = [drawLines(paths, marks), drawBuses(at, marks), drawOutages(at, paths, marks)];
  const canvas = { class: "picture", viewBox: `0 0 ${frame.width} ${height}`, role: "group" };
  const extent = buses.length === elements.buses ? "All" : `The nearest ${buses.length} of`;
  const placed = located ? "at the file's coordinates" : "laid out automatically";
  return make(
    "figure",
    {},
    make("h4", {}, title),
    make("svg:svg", { ...canvas, "aria-label": title }, shapes),
    make("figcaption", {}, `${extent} ${grouped(elements.buses)} buses, ${placed}.`),
  );
}
