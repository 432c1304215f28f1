// What every page does once it has loaded.

document.querySelectorAll("[data-table]").forEach(enliven);
for (const plot of document.querySelectorAll("section .plot")) {
  await drawPlot(plot, JSON.parse(plot.nextElementSibling.textContent));
  plot.dispatchEvent(new Event("plotted", { bubbles: true }));
  await new Promise((resume) => setTimeout(resume)); // so that the page can be used meanwhile
}
document.body.classList.add("drawn");
