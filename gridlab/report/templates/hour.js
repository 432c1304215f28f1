// One hour, in the panel.

const LISTED = 8; // rows of each list, until more are asked for

const known = (columns, row) => columns.filter((column) => cellOf(column, row) !== "-");
const listRows = (list, row) => range(list.starts[row], list.starts[row + 1]);

function hourView(row) {
  const pairs = (columns) =>
    known(columns, row).map((c) => [c.title, cells.content(cellOf(c, row), c.kind)]);
  const step = (words, to) =>
    button(words, () => openHour(to, { replace: true }), { disabled: !timeOf(to) && "" });
  const outcome = outcomeOf(row);
  const content = [
    make("p", { class: "outcome" }, swatch(hours.colours[outcome]), outcome),
    facts(pairs(hours.findings), "findings"),
    facts(pairs(hours.figures), "figures"),
  ];
  if (hours.solved[row]) {
    content.push(
      hours.targets.map((columns) => facts(pairs(columns), "target")),
      hourPicture(row),
    );
  }
  content.push(scan.lists.map((list) => hourList(list, row)));
  if (hours.solved[row]) content.push(unknownOutages(), unitsOnline(row));
  content.push(exportCommand(row));
  return { title: timeOf(row), tools: [step("Earlier", row - 1), step("Later", row + 1)], content };
}

function hourList(list, row) {
  const total = list.totals[row];
  if (total < 0) return false;
  if (total === 0) return make("p", {}, make("b", {}, `${list.title}: `), "none.");
  const options = { subject: list.title, shown: LISTED, total, rest: `All are in ${list.file}.` };
  return tableOf(list.columns, listRows(list, row), options);
}

function unknownOutages() {
  const words = "Only the worst violation is known. Scan with --n-1 to list every failing outage.";
  return !scan.everyOutage && make("p", { class: "faint" }, words);
}

function unitsOnline(row) {
  const units = range(0, hours.units[0].codes.length);
  const online = units.filter((unit) => isOnline(unit, row));
  return tableOf(hours.units, online, { subject: "Units online", shown: LISTED });
}

/** Around the hour's worst trouble, or else its weakest bus. */
function hourPicture(row) {
  const named = (names) => [...new Set(names)].flatMap((name) => elementNamed.get(name) ?? []);
  const listed = (file, title) =>
    scan.lists
      .filter((list) => list.file === file)
      .flatMap((list) => listRows(list, row).map((k) => cellOf(titled(list.columns, title), k)));
  const counts = listed("faults.parquet", "Counts as unstable");
  const faults = named(listed("faults.parquet", "Line").filter((_, k) => counts[k] === "yes"));
  const own = (columns, title) =>
    columns.filter((c) => c.title === title).map((c) => cellOf(c, row));
  const weakest = own(hours.targets.flat(), "Weak buses").map((buses) => `bus ${parseInt(buses)}`);
  const limit = named([
    ...own(hours.trouble, "Element"),
    ...listed("violations.parquet", "Element"),
  ]);
  const outages = scan.everyOutage
    ? listed("outages.parquet", "Outage")
    : own(hours.trouble, "Outage");
  const once = (some) => new Map(some.map((element) => [element, 1]));
  const marks = {
    limit: once(limit),
    weak: once(named(weakest)),
    fault: once(faults),
    outages: named(outages).slice(0, 3),
  };
  const first = own(hours.trouble, "Kind")[0] === "fault" ? faults : [];
  const [centre] = [...first, ...limit, ...marks.outages, ...marks.weak.keys()];
  return centre != null && neighbourhood(centre, marks);
}

/** The command holds none of the user's names, and so needs no quoting that a shell could undo. */
function exportCommand(row) {
  const heading = make("h3", {}, "Export");
  if (!hours.solved[row])
    return [heading, make("p", {}, "An hour with no solution has no case to export.")];
  const file = `hour_${timeOf(row).slice(0, 16).replace(":", "").replace(/\D/g, "_")}.raw`;
  const command = make("code", {}, `gridlab export . --time "${timeOf(row)}" --to ${file}`);
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(command);
    const copied = await navigator.clipboard?.writeText(command.textContent).then(
      () => true,
      () => false,
    );
    copy.textContent = copied ? "Copied" : "Selected: press Ctrl+C";
  });
  const words = "In the folder of the scan's results, this writes the hour as a solved case:";
  return [
    heading,
    make("p", {}, words),
    make("pre", {}, command),
    make("div", { class: "tools" }, copy),
  ];
}
