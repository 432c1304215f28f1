// Finding a bus, a branch, a unit, an outage or an hour.

const MOST_FOUND = 10;

/** A number must match whole, so that 1-2 finds the branches between those buses. */
function mentions(text, word) {
  const fits = (own) => (/^\d+$/.test(word) ? own === word : own.startsWith(word));
  return text.split(/[\s,.]+/).some(fits);
}

/** Exact names first, then those that start so or hold it, and then matches in the description. */
function find(query) {
  const plain = (text) => text.toLowerCase().replaceAll("_", " ");
  const wanted = plain(query).trim();
  const closeness = (name, about) => {
    const own = [name, name.replace(/^bus /, "")];
    const tests = [
      own.includes(wanted),
      own.some((text) => text.startsWith(wanted)),
      name.includes(wanted),
      wanted.split(/[\s-]+/).every((word) => mentions(about, word)),
    ];
    return tests.indexOf(true);
  };
  const named = elements.names
    .map((name, element) => ({
      element,
      rank: closeness(plain(name), plain(elements.about[element])),
    }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank)
    .map(({ element }) => [
      elements.names[element],
      elements.about[element],
      () => openElement(element),
    ]);
  const time = wanted.replace(/(?<=\d)t/, " ");
  const times = /^\d{4}-\d\d/.test(time)
    ? hours.worstFirst.filter((row) => timeOf(row).startsWith(time))
    : [];
  return [...named, ...times.map((row) => [timeOf(row), outcomeOf(row), () => openHour(row)])];
}

function startSearch(box) {
  const [input, list, status] = ["input", "ul", "[role=status]"].map((part) =>
    box.querySelector(part),
  );
  let [found, chosen] = [[], 0];

  function show() {
    const option = ([name, about], k) => {
      const state = { id: `found-${k}`, role: "option", "aria-selected": `${k === chosen}` };
      const onmousedown = (event) => (event.preventDefault(), open(k));
      return make("li", { ...state, onmousedown }, make("b", {}, name), " ", about);
    };
    list.replaceChildren(...found.map(option));
    input.ariaExpanded = found.length > 0;
    input.setAttribute("aria-activedescendant", found.length ? `found-${chosen}` : "");
  }

  function open(k) {
    const [, , openIt] = found[k];
    input.value = ""; // or the list would cover the page when the focus comes back
    search();
    openIt();
  }

  function search() {
    const all = input.value.trim() ? find(input.value) : null;
    [found, chosen] = [all?.slice(0, MOST_FOUND) ?? [], 0];
    const more =
      all?.length > MOST_FOUND ? `The first ${MOST_FOUND} of ${grouped(all.length)}.` : "";
    status.textContent = all?.length === 0 ? "Nothing has that name or time." : more;
    show();
  }

  input.addEventListener("input", search);
  input.addEventListener("keydown", (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (move == null || !found.length) return;
    event.preventDefault();
    chosen = (chosen + move + found.length) % found.length;
    if (move) show();
    else open(chosen);
  });
  box.hidden = false;
}
