// A space over time. Each point is the highest level of its interval, so series are drawn over one
// another and never stacked.
"use strict";

const SERIES_COLOURS = ["#e08a1e", "#2a9d78", "#9a62d0", "#d6568f", "#1ba3c6"];
const CHART = { height: 210, left: 66, right: 12, top: 22, bottom: 22 };

// A round step that splits `range` into at most `parts`.
function roundStep(range, parts, base, multiples) {
  const power = base ** Math.max(Math.floor(Math.log(range / parts) / Math.log(base)), 0);
  return power * multiples.find((multiple) => multiple * power * parts >= range);
}

function chartLines(process, space) {
  const all = process.timeline?.series ?? [];
  const whole = all.find((series) => series.space === space.name && !series.path);
  if (!whole?.bytes.length) return [];
  const highest = (series) => Math.max(...series.bytes);
  const ops = all.filter((series) => series.space === space.name && series.path);
  const lines = [{ ...whole, label: printable(space.name), colour: "var(--accent)", on: true }];
  const rss = ["malloc", "mmap"].includes(space.source) && all.find((series) => series.space === "rss");
  if (rss) lines.push({ ...rss, label: "resident set", colour: "var(--faint)", dashes: "4 3" });
  sortedBy(ops, highest, -1)
    .slice(0, SERIES_COLOURS.length)
    .forEach((series, index) => {
      lines.push({
        ...series,
        label: shortLabel(series),
        colour: SERIES_COLOURS[index],
        on: index < 3,
      });
    });
  return lines;
}

// Steps, with a gap wherever nothing was measured.
function stepPath(values, x, y, filled) {
  let path = "";
  values.forEach((value, i) => {
    if (value == null) return;
    if (values[i - 1] == null) path += `M${x(i)} ${y(filled ? 0 : value)}`;
    path += `V${y(value)}H${x(i + 1)}`;
    if (filled && values[i + 1] == null) path += `V${y(0)}Z`;
  });
  return path;
}

const withoutTenths = (text) => text.replace(".0 ", " ");

function byteAxis(width, topBytes, y) {
  const parts = [];
  const byteStep = roundStep(topBytes, 5, 2, [1, 2, 4]);
  for (let level = 0; level <= topBytes; level += byteStep) {
    const [x1, x2, y1] = [CHART.left, width - CHART.right, y(level)];
    parts.push(svg("line", { class: "grid", x1, x2, y1, y2: y1 }));
    parts.push(svg("text", { x: x1 - 8, y: y1 + 4, "text-anchor": "end" }, withoutTenths(bytes(level))));
  }
  return parts;
}

function chartAxes(width, endNs, topBytes, x, y, startNs = 0) {
  const parts = byteAxis(width, topBytes, y);
  const timeStep = roundStep(endNs - startNs, width / 110, 10, [1, 2, 5, 10, 20]);
  const firstNs = Math.ceil(startNs / timeStep) * timeStep;
  for (let ns = firstNs; ns <= endNs && x(ns) < width - 20; ns += timeStep) {
    const place = { x: x(ns), y: CHART.height - 5, "text-anchor": "middle" };
    parts.push(svg("text", place, ns ? withoutTenths(time(ns)) : "0"));
  }
  return parts;
}

function peakMark(space, width, x, y) {
  const [cx, cy] = [x(space.peak_ns), y(space.peak_bytes)];
  const anchor = cx > width - 100 ? "end" : cx < CHART.left + 80 ? "start" : "middle";
  const label = `peak ${bytes(space.peak_bytes)} at ${peakTime(space.peak_ns)}`;
  return [
    svg("line", { class: "peak", x1: cx, x2: cx, y1: cy, y2: y(0) }),
    svg("circle", { class: "peak", cx, cy, r: 4 }),
    svg("text", { class: "peak", x: cx, y: cy - 9, "text-anchor": anchor }, label),
  ];
}

function chart(lines, space, intervalNs, width) {
  const points = lines[0].bytes.length;
  const shown = lines.filter((line) => line.on);
  const endNs = Math.max(points * intervalNs, space.peak_ns, 1);
  const topBytes = Math.max(space.peak_bytes, 1, ...shown.map((line) => Math.max(...line.bytes)));
  const across = width - CHART.left - CHART.right;
  const down = CHART.height - CHART.top - CHART.bottom;
  const x = (ns) => CHART.left + (across * ns) / endNs;
  const y = (level) => CHART.top + down * (1 - level / topBytes);
  const path = (line, filled) => stepPath(line.bytes, (i) => x(i * intervalNs), y, filled);

  const tip = withTip((event) => {
    const offset = event.clientX - event.currentTarget.getBoundingClientRect().left - CHART.left;
    const i = Math.max(
      Math.min(Math.floor((offset / across) * (endNs / intervalNs)), points - 1),
      0,
    );
    return [time(i * intervalNs), ...shown.map((line) => `${bytes(line.bytes[i])}: ${line.label}`)];
  });
  const stroke = (line) => {
    const style = `fill:none;stroke:${line.colour};stroke-width:1.5;stroke-linejoin:round`;
    return svg("path", { d: path(line, false), style, "stroke-dasharray": line.dashes });
  };
  return svg(
    "svg",
    { height: CHART.height, role: "img", "aria-label": "Live bytes over time", ...tip },
    chartAxes(width, endNs, topBytes, x, y),
    lines[0].on &&
      svg("path", { d: path(lines[0], true), style: "fill:var(--accent);opacity:.12" }),
    shown.map(stroke).reverse(),
    peakMark(space, width, x, y),
  );
}

// `peak` has peak_bytes and peak_ns.
function chartWithLegend(lines, peak, intervalNs) {
  const room = el("div", { style: `height:${CHART.height}px` });
  const draw = () =>
    room.replaceChildren(chart(lines, peak, intervalNs, Math.max(room.clientWidth, 200)));
  new ResizeObserver(draw).observe(room);

  const legend = lines.map((line) => {
    const onclick = ({ currentTarget }) => {
      currentTarget.ariaPressed = line.on = !line.on;
      draw();
    };
    const attributes = { class: "plain", "aria-pressed": Boolean(line.on), onclick };
    return el("button", attributes, swatch(line.colour), line.label);
  });
  return [room, el("div", { class: "legend" }, legend)];
}

function timelineSection(process, space) {
  const lines = space ? chartLines(process, space) : [];
  if (!lines.length) return null;
  const intervalNs = process.timeline.interval_ns;
  const note = `The highest level in each ${time(intervalNs)}. Click a name to show or hide it.`;
  return section("timeline", "Timeline", note, chartWithLegend(lines, space, intervalNs));
}

function growthSection(process) {
  const unit = process.growth_unit === "second" ? "second" : "step";
  return tableSection("growth", "Growth", "Ops whose live bytes keep rising.", process.growth, [
    labelColumn("Op", (row) => `${printable(row.space)}: ${opLabel(row)}`),
    fieldColumn("growth", "grown_bytes", bytes),
    fieldColumn("growth", `bytes_per_${unit}`, bytes),
  ]);
}

function leakLabel(leak) {
  const place = leak.file && leak.line != null && `${leak.file.split("/").pop()}:${leak.line}`;
  const ops = (leak.path.length || leak.library) && opLabel(leak);
  return `${printable(leak.space)}: ${[place && printable(place), ops].filter(Boolean).join(", ")}`;
}

function leaksSection(process) {
  const leaks = process.leaks ?? [];
  const ifKnown = (key, show) => leaks.some((leak) => leak[key] != null) && fieldColumn("leak", key, show);
  const columns = [
    labelColumn("Made at", leakLabel),
    fieldColumn("leak", "grown_bytes", bytes),
    ifKnown("bytes_per_step", bytes) || fieldColumn("leak", "bytes_per_second", bytes),
    ifKnown("kept_by", (chain) => printable(chain ?? "")),
  ];
  const note = "One row for each cause of steady growth.";
  return tableSection("leaks", "Leaks", note, leaks, columns.filter(Boolean));
}
