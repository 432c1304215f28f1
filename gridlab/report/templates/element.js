// A bus, a branch, a unit or an outage with its year, in the panel.

const hoursIn = (role, element) => sum(role.hours[element] ?? []);

/** For the pictures: each element's hours in the commonest of its roles of one kind. */
function hoursAs(key) {
  const found = new Map();
  for (const role of years.roles.filter((role) => role.key === key)) {
    for (const element of Object.keys(role.hours).map(Number)) {
      found.set(element, Math.max(found.get(element) ?? 0, hoursIn(role, element)));
    }
  }
  return found;
}

const periods = years.firstRows.map((row) => timeOf(row).slice(0, 10));
const periodEdges = [...periods.map((day) => [day, -0.5]), [periods.at(-1), 0.5]].map(([day, by]) =>
  new Date(Date.parse(day) + by * years.days * DAY_MS).toISOString().slice(0, 16),
);

const yearMarks = {
  limit: hoursAs("limit"),
  weak: hoursAs("weak"),
  fault: hoursAs("fault"),
  outages: elements.ranked.slice(0, 5).filter((element) => element >= 0),
};

function elementView(element) {
  const played = years.roles.filter((role) => element in role.hours);
  const extremes = years.extremes.filter((quantity) => element in quantity.values);
  const counts = played.map((role) => [role.words, counted(hoursIn(role, element), "hour")]);
  const troubles = played.filter((role) => role.key !== "action");
  const quiet = scan.everyOutage
    ? "It has no part in any violation that was found."
    : "It is in no hour's worst trouble. Other violations after outages need --n-1.";
  const content = [
    make("p", {}, elements.about[element]),
    !troubles.length && make("p", {}, quiet),
    facts([...counts, ...extremes.map((quantity) => extreme(quantity, element))], "findings"),
    extremes.length > 0 && extremesPlot(extremes, element),
    troubles.length > 0 && rolesPlot(troubles, element),
    worstHours(element),
    neighbourhood(element, { ...yearMarks, focus: element }),
  ];
  return { title: elements.names[element], content };
}

function extreme({ words, unit, sign, decimals, values, worstRow }, element) {
  const worst =
    sign * Math.max(...values[element].flatMap((value) => (value == null ? [] : sign * value)));
  const figure = (worst / 10 ** decimals).toFixed(decimals) + (unit === "%" ? "%" : ` ${unit}`);
  return [`${words}, intact`, [`${figure} at `, hourLink(worstRow[element])]];
}

function yearPlot(title, axis, traces, more) {
  const x = periods;
  const period = years.days === 1 ? "day" : `${years.days} days`;
  const layout = structuredClone(scan.layout);
  const xaxis = {
    type: "date",
    hoverformat: "%Y-%m-%d",
    nticks: Math.min(x.length + 1, 8),
    range: [periodEdges[0], periodEdges.at(-1)],
  };
  Object.assign(layout, { xaxis, showlegend: true, hovermode: "x unified" }, more);
  layout.yaxis = { title: { text: axis }, ...more.yaxis };
  const plot = make("div", { class: "plot", style: `height: ${layout.height}px` });
  plot.figure = { data: traces.map((trace) => ({ x, ...trace })), layout };
  return make("figure", {}, make("h4", {}, `${title}, in each ${period}`), plot);
}

function extremesPlot(quantities, element) {
  const { unit } = quantities[0];
  const traces = quantities.map(({ words, decimals, values }) => ({
    name: words,
    y: values[element].map((value) => (value == null ? null : value / 10 ** decimals)),
    mode: years.firstRows.length > 60 ? "lines" : "lines+markers",
    line: { width: 1.4 },
  }));
  const line = { color: "#b2182b", dash: "dash", width: 1 };
  const shapes = years.limits[unit].map((y) => ({
    type: "line",
    xref: "paper",
    x0: 0,
    x1: 1,
    y0: y,
    y1: y,
    line,
  }));
  return yearPlot("The intact grid and its limits", unit, traces, { shapes });
}

/** A strip for each role. */
function rolesPlot(roles, element) {
  const z = roles.map((role) => role.hours[element].map((count) => count || null));
  const zmax = Math.max(2, ...z.flat());
  const strips = {
    type: "heatmap",
    x: periodEdges,
    y: roles.map((role) => role.words),
    z,
    zmin: 1,
    zmax,
    ygap: 4,
    colorscale: ["#f0a03c", "#b2182b", "#40060f"].map((colour, k) => [k / 2, colour]),
    colorbar: { thickness: 10, outlinewidth: 0, tickvals: [1, zmax], len: 1, ypad: 0 },
    hoverongaps: false,
    hovertemplate: "%{x}: %{z} h<extra></extra>",
  };
  const yaxis = { type: "category", autorange: "reversed", showgrid: false, ticks: "" };
  const layout = { height: 90 + 26 * roles.length, yaxis, showlegend: false, hovermode: "closest" };
  return yearPlot("Hours of trouble", "", [strips], layout);
}

/** In the order of the table of all hours. */
function worstHours(element) {
  const { keys, rows, columns } = years.worst;
  const said = new Map();
  let isCut = false;
  years.roles.forEach((role, place) => {
    const key = element * years.roles.length + place;
    const own = keys.includes(key) ? range(keys.indexOf(key), keys.lastIndexOf(key) + 1) : [];
    isCut ||= own.length < hoursIn(role, element);
    for (const k of own) {
      const figure = cellOf(columns[0], k);
      said.set(rows[k], [
        ...(said.get(rows[k]) ?? []),
        role.words + (figure === "-" ? "" : ` (${figure})`),
      ]);
    }
  });
  const load = titled(hours.overview, "Load (MW)");
  const table = {
    subject: isCut ? "Its worst hours" : "Its hours",
    titles: ["Hour", "Outcome", load.title, "What happens"],
    styles: ["words short", "words short", "figures", "words"],
    rows: hours.worstFirst
      .filter((row) => said.has(row))
      .map((row) => [timeOf(row), outcomeOf(row), cellOf(load, row), said.get(row).join(". ")]),
    shown: LISTED,
  };
  return said.size > 0 && dataTable(table);
}
