// Where to draw some buses: at the file's coordinates, or else by how many branches lie between.

const neighbours = range(0, elements.buses).map(() => []);
for (const [, from, to] of elements.lines) {
  neighbours[from].push(to);
  neighbours[to].push(from);
}

/** The `most` buses nearest to these, each with its distance in branches. */
function nearest(buses, most, among = null) {
  const hops = new Map(buses.slice(0, most).map((bus) => [bus, 0]));
  for (const [bus, distance] of hops) {
    for (const next of neighbours[bus]) {
      if (hops.size < most && !hops.has(next) && (!among || among.has(next))) {
        hops.set(next, distance + 1);
      }
    }
  }
  return hops;
}

/** Moves two points along the line between them, by this share of what they lack of a distance. */
function nudge(a, b, distance, share) {
  const [dx, dy] = [a[0] - b[0], a[1] - b[1]];
  const length = Math.hypot(dx, dy) || 1;
  const move = (share * (distance - length)) / length / 2;
  [a[0], a[1], b[0], b[1]] = [
    a[0] + dx * move,
    a[1] + dy * move,
    b[0] - dx * move,
    b[1] - dy * move,
  ];
}

/** The same numbers each time, so that a grid always looks the same. */
function seeded(state = 1) {
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

const pairsOf = (count) => range(0, count).flatMap((i) => range(0, i).map((j) => [i, j]));

/** Stress minimisation by stochastic gradient descent, after Zheng, Pawar and Goodman. */
function byDistance(buses) {
  const [random, among, rounds] = [seeded(), new Set(buses), 60];
  const hops = buses.map((bus) => nearest([bus], Infinity, among));
  const apart = 1 + Math.max(...hops.map((own) => Math.max(...own.values()))); // as two islands are
  const pairs = pairsOf(buses.length).map(([i, j]) => [i, j, hops[i].get(buses[j]) ?? apart]);
  const points = buses.map(() => [random(), random()]);
  for (const round of range(0, rounds)) {
    const rate = apart ** 2 * (0.02 / apart ** 2) ** (round / (rounds - 1));
    for (let left = pairs.length; left > 0; left--) {
      const at = Math.floor(random() * left);
      const [i, j, distance] = pairs[at];
      [pairs[at], pairs[left - 1]] = [pairs[left - 1], pairs[at]];
      nudge(points[i], points[j], distance, Math.min(1, rate / distance ** 2));
    }
  }
  return widestAcross(points);
}

function widestAcross(points) {
  const [cx, cy] = [0, 1].map((k) => sum(points.map((point) => point[k])) / points.length);
  const centred = points.map(([x, y]) => [x - cx, y - cy]);
  const moment = (term) => sum(centred.map(term));
  const angle =
    Math.atan2(
      2 * moment(([x, y]) => x * y),
      moment(([x, y]) => x * x - y * y),
    ) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return centred.map(([x, y]) => [x * cos + y * sin, y * cos - x * sin]);
}

/** North is up. A bus with no coordinates goes beside the nearest that has some. */
function byCoordinates(buses) {
  const placed = (bus) => Array.from(nearest([bus], 100).keys()).find((b) => elements.places[b]);
  const places = buses.map((bus) => elements.places[placed(bus)]);
  const known = buses.filter((bus) => elements.places[bus]).length;
  if (known < 0.8 * buses.length || places.includes(undefined)) return null;
  if (new Set(places.map(String)).size < Math.min(3, buses.length)) return null;
  const degrees = places.every(([x, y]) => Math.abs(x) <= 180 && Math.abs(y) <= 80);
  const across = degrees ? Math.cos((places[0][1] * Math.PI) / 180) : 1;
  return places.map(([x, y]) => [x * across, -y]);
}

/** In pixels, with a margin and some room between any two. */
function layOut(buses, { width, mostHeight, asMap }) {
  const [margin, room, random] = [34, 38, seeded()];
  const located = asMap && byCoordinates(buses);
  const raw = located ?? byDistance(buses);
  const ends = (k) => [Math.min, Math.max].map((end) => end(...raw.map((point) => point[k])));
  const [[left, right], [top, bottom]] = [ends(0), ends(1)];
  const [wide, high] = [right - left || 1e-9, bottom - top || 1e-9];
  const scale = Math.min((width - 2 * margin) / wide, (mostHeight - 2 * margin) / high);
  const stretched = located ? scale : Math.min((width - 2 * margin) / wide, 1.6 * scale);
  const height = Math.min(mostHeight, Math.max(high * scale + 2 * margin, 100 + 4 * buses.length));
  const points = raw.map(([x, y]) => [
    width / 2 + (x - (left + right) / 2) * stretched + random(),
    height / 2 + (y - (top + bottom) / 2) * scale + random(),
  ]);
  const pairs = pairsOf(points.length).map(([i, j]) => [points[i], points[j]]);
  const within = (value, size) => Math.min(Math.max(value, margin / 2), size - margin / 2);
  for (let round = 0; round < 40; round++) {
    for (const [a, b] of pairs)
      if (Math.hypot(a[0] - b[0], a[1] - b[1]) < room) nudge(a, b, room, 0.5);
    for (const point of points)
      point.splice(0, 2, within(point[0], width), within(point[1], height));
  }
  return {
    at: new Map(buses.map((bus, k) => [bus, points[k]])),
    height,
    located: Boolean(located),
  };
}
