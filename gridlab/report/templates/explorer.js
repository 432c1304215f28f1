// The parts of a scan's page that its data fills.

/** Every hour, the worst first, or only those with one outcome. */
function hoursTable() {
  const holder = make("div");
  const having = (outcome) =>
    hours.worstFirst.filter((row) => !outcome || outcomeOf(row) === outcome);
  const show = (outcome) =>
    holder.replaceChildren(
      tableOf(hours.overview, having(outcome), { subject: "Hours", shown: 10 }),
    );
  const options = ["", ...Object.keys(hours.colours)]
    .filter((outcome) => having(outcome).length)
    .map((value) =>
      make("option", { value }, `${value || "All"} (${grouped(having(value).length)})`),
    );
  const choice = make("select", { onchange: (event) => show(event.target.value) }, options);
  show("");
  return [
    make("h3", {}, "Every hour, the worst first"),
    make("label", { class: "tools" }, "Outcome ", choice),
    holder,
  ];
}

document.querySelector("[data-widget=hours]").append(...hoursTable());
document.querySelector("[data-widget=grid]").append(...overview(yearMarks));
startSearch(document.querySelector("search"));
for (const title of document.querySelectorAll("h4")) {
  if (rowAt.has(title.textContent)) title.replaceChildren(hourLink(rowAt.get(title.textContent)));
}
document.addEventListener("plotted", ({ target }) => target.layout.meta && openHoursFrom(target));
