// The largest blocks at the peak, and the lifetimes of one step's blocks.
"use strict";

const LIFETIMES = { height: 320, labelHeight: 13 };

function tensorLabel({ shape, dtype, name }) {
  const parts = [shape && `[${shape.join(", ")}]`, dtype, name].filter(Boolean);
  return printable(parts.join(" ") || "(no name)");
}

function largestSection(_process, space) {
  const rows = space?.largest_blocks?.map((each) => ({
    ...each,
    total: each.bytes * each.count,
    from: each.file && `${each.file.split("/").at(-1)}:${each.line}`,
  }));
  const words = (title, key) =>
    rows?.some((each) => each[key]) ? [column(title, key, (text) => printable(text ?? ""))] : [];
  const columns = [
    labelColumn("Tensor or block", tensorLabel),
    column("in all", "total", bytes),
    fieldColumn("blocks", "bytes", bytes),
    fieldColumn("blocks", "count", count),
    ...words("from", "from"),
    ...words("freed in", "freed_in"),
    ...words("kept by", "kept_by"),
  ];
  const note = "Equal blocks from one line are one row.";
  return tableSection("largest", "Largest at the peak", note, rows, columns, { first: 8 });
}

// Each block lies on the older ones that are still alive, so it sinks when one of those is freed.
// Gives each its stretches of one height, and the highest top.
function stackLifetimes(blocks) {
  const moments = [...new Set(blocks.flatMap(({ from, to }) => [from, to + 1]))];
  moments.sort((a, b) => a - b);
  const bands = blocks.map((block) => ({ block, stretches: [] }));
  let highest = 1;
  moments.slice(0, -1).forEach((from, i) => {
    let base = 0;
    for (const { block, stretches } of bands) {
      if (from < block.from || from > block.to) continue;
      if (stretches.at(-1)?.base !== base) stretches.push({ from, base });
      stretches.at(-1).to = moments[i + 1];
      base += block.bytes;
    }
    highest = Math.max(highest, base);
  });
  return { bands: bands.filter(({ stretches }) => stretches.length), highest };
}

function lifetimeBand({ block, stretches }, x, y) {
  const edge = (lift) =>
    stretches.flatMap(({ from, to, base }) => [from, to].map((at) => `${x(at)},${y(base + lift)}`));
  const label = printable(block.label ?? roleLabel(block.role));
  const band = svg("polygon", {
    class: "lifetime",
    points: [...edge(0), ...edge(block.bytes).reverse()].join(" "),
    style: `fill:${ROLE_COLOURS[block.role]}`,
    ...withTip(() => [label, `${bytes(block.bytes)}, ${roleLabel(block.role)}`]),
  });
  const { from, to, base } = stretches.reduce((a, b) => (b.to - b.from > a.to - a.from ? b : a));
  const letters = Math.floor((x(to) - x(from) - 6) / BAND.letterPixels);
  if (y(0) - y(block.bytes) < LIFETIMES.labelHeight || letters < 8) return [band];
  const place = { x: x(from) + 4, y: y(base + block.bytes / 2) + 4, class: "phase lifetime" };
  const text = label.length > letters ? `${label.slice(0, letters - 1)}\u2026` : label;
  return [band, svg("text", place, text)];
}

function lifetimesChart({ length, peak_at: peakAt, phases }, { bands, highest }, width) {
  const floor = LIFETIMES.height;
  const x = (moment) => CHART.left + ((width - CHART.left - CHART.right) * moment) / length;
  const y = (level) => floor - ((floor - CHART.top) * level) / highest;
  const stretches = phases.map(({ phase, from }, i) => ({
    label: phaseLabel(phase),
    colour: PHASE_COLOURS[phase],
    left: x(i ? from : 0),
    right: x(phases[i + 1]?.from ?? length),
  }));
  const at = x(peakAt + 0.5);
  const peak = [
    svg("line", { class: "peak", x1: at, x2: at, y1: CHART.top - 4, y2: floor }),
    svg("text", { class: "peak", x: Math.min(at, width - 18), y: 13, "text-anchor": "middle" }, "peak"),
  ];
  return svg(
    "svg",
    { height: floor + BAND.height + 4, role: "img", "aria-label": "Blocks over one step" },
    byteAxis(width, highest, y),
    bands.flatMap((band) => lifetimeBand(band, x, y)),
    labelledBand(stretches, floor + 2),
    peakAt !== null && peak,
  );
}

function lifetimesSection(_process, space) {
  const round = space?.lifetimes;
  if (!round?.blocks.length || !round.length) return null;
  const stacked = stackLifetimes(round.blocks);
  const room = el("div", { style: `height:${LIFETIMES.height + BAND.height + 4}px` });
  const draw = () =>
    room.replaceChildren(lifetimesChart(round, stacked, Math.max(room.clientWidth, 200)));
  new ResizeObserver(draw).observe(room);
  const legend = Object.entries(ROLE_COLOURS)
    .filter(([role]) => round.blocks.some((block) => block.role === role))
    .map(([role, colour]) => el("span", {}, swatch(colour), roleLabel(role)));
  const evaluates = round.phases.some(({ phase }) => phase === "evaluation");
  const title = evaluates ? "Lifetimes in an evaluation" : `Lifetimes in step ${round.step}`;
  const note =
    "Each band is a large block, from its birth to its free, in the order of events. " +
    "Small blocks and imports are left out.";
  return section("lifetimes", title, note, [room, el("div", { class: "legend" }, legend)]);
}
