// A space over time, stacked by role, with a band for the phases. Each point is one moment, the
// highest of its interval, so its roles add up.
"use strict";

const PHASE_COLOURS = {
  startup: "#d5dae2",
  forward: "#f7d9ac",
  backward: "#efb9d1",
  optimizer: "#d3bdec",
  evaluation: "#bfe3d0",
  other: "#e8ebf0",
};
const BAND = { height: 18, letterPixels: 6.5 };
const timelineHeight = () => CHART.height + 2 * BAND.height + 4;
const UNSPLIT = { label: "before roles were followed", colour: "#d5dae2" };

// Until the framework is loaded, only the space's level is known.
function unsplitLayer(process, space, known) {
  const { interval_ns: interval, series } = process.timeline ?? { series: [] };
  const whole = series.find((each) => each.space === space.name && !each.path)?.bytes ?? [];
  const { interval_ns: ours, phases } = space.role_timeline;
  const level = (i) => (known(i) ? 0 : (whole[Math.floor(((i + 0.5) * ours) / interval)] ?? 0));
  return { ...UNSPLIT, bytes: phases.map((_, i) => level(i)) };
}

function roleLayers(process, space) {
  const { series } = space.role_timeline;
  const layers = Object.entries(ROLE_COLOURS).flatMap(([role, colour]) =>
    series
      .filter((each) => each.role === role)
      .map((each) => ({ label: roleLabel(role), colour, bytes: each.bytes.map((n) => n ?? 0) })),
  );
  const known = (i) => series.some((each) => each.bytes[i] != null);
  return [unsplitLayer(process, space, known), ...layers];
}

// A row of boxes. Each has its label if there is room, or else a shorter one.
function labelledBand(stretches, top) {
  return stretches.flatMap(({ label, short = label[0], colour, left, right }) => {
    const width = right - left;
    const box = { x: left, y: top, width, height: BAND.height, class: "phase", style: `fill:${colour}` };
    const letters = [label, short].find((text) => width >= text.length * BAND.letterPixels + 4);
    const place = { x: left + width / 2, y: top + 13, "text-anchor": "middle", class: "phase" };
    return [svg("rect", box), letters && svg("text", place, letters)];
  });
}

// The stretches over which `values` stay the same.
function runsOf(values, first, x) {
  const runs = [];
  for (let from = first, to = first; from < values.length; from = to) {
    while (values[to] === values[from]) to++;
    runs.push({ value: values[from], left: x(from), right: x(to) });
  }
  return runs;
}

function phaseBand(phases, first, x) {
  const described = (run) => ({ ...run, label: phaseLabel(run.value), colour: PHASE_COLOURS[run.value] });
  return labelledBand(runsOf(phases, first, x).map(described), CHART.height + 2);
}

// A tick where a step begins, with its number. Short steps get one as often as there is room.
function stepBand(steps, first, x, width) {
  const top = CHART.height + BAND.height + 4;
  const parts = [svg("text", { x: CHART.left - 8, y: top + 13, "text-anchor": "end" }, "step")];
  let free = 0;
  for (const { value, left } of runsOf(steps, first, x)) {
    const end = left + count(value).length * BAND.letterPixels + 4;
    if (!value || left < free || end > width) continue;
    parts.push(svg("line", { class: "step", x1: left, x2: left, y1: top, y2: top + BAND.height - 2 }));
    parts.push(svg("text", { class: "step", x: left + 4, y: top + 13 }, count(value)));
    free = end + 6;
  }
  return parts;
}

function stackedChart(layers, space, first, width) {
  const { interval_ns: interval, phases, steps } = space.role_timeline;
  const [startNs, endNs] = [first * interval, phases.length * interval];
  const across = width - CHART.left - CHART.right;
  const topBytes = Math.max(space.peak_bytes, 1);
  const x = (ns) => CHART.left + (across * (ns - startNs)) / (endNs - startNs);
  const y = (level) =>
    CHART.top + (CHART.height - CHART.top - CHART.bottom) * (1 - Math.min(level / topBytes, 1));

  // Each layer is filled down to the axis, and those below it are painted over that.
  let tops = phases.slice(first).map(() => 0);
  const areas = layers.map((layer) => {
    tops = tops.map((below, i) => below + layer.bytes[first + i]);
    const d = stepPath(tops, (i) => x((first + i) * interval), y, true);
    return svg("path", { d, style: `fill:${layer.colour}`, "aria-label": layer.label });
  });
  const tip = withTip((event) => {
    const offset = event.clientX - event.currentTarget.getBoundingClientRect().left - CHART.left;
    const at = first + Math.floor((offset / across) * (phases.length - first));
    const i = Math.max(Math.min(at, phases.length - 1), first);
    const held = layers.filter((layer) => layer.bytes[i]).reverse();
    return [
      `${time(i * interval)}, ${phaseLabel(phases[i])}${steps?.[i] ? `, step ${steps[i]}` : ""}`,
      ...held.map((layer) => `${bytes(layer.bytes[i])}: ${layer.label}`),
    ];
  });
  const height = timelineHeight();
  return svg(
    "svg",
    { height, role: "img", "aria-label": "Live bytes over time, by role", ...tip },
    chartAxes(width, endNs, topBytes, x, y, startNs),
    areas.reverse(),
    phaseBand(phases, first, (i) => x(i * interval)),
    steps?.some(Boolean) && stepBand(steps, first, (i) => x(i * interval), width),
    space.peak_ns >= startNs && peakMark(space, width, (ns) => x(Math.min(ns, endNs)), y),
  );
}

// Imports may take longer than the work, so the chart opens shortly before the first pass.
function firstPointOfWork({ role_timeline: { phases, interval_ns: interval }, peak_ns: peak }) {
  const first = phases.findIndex((phase) => phase !== "startup");
  const start = Math.min(first, Math.floor(peak / interval));
  return Math.max(start - Math.ceil((phases.length - start) / 12), 0);
}

function roleTimelineSection(process, space) {
  if (!space?.role_timeline?.phases.length || !space.role_timeline.interval_ns) return null;
  const layers = roleLayers(process, space);
  const starts = [firstPointOfWork(space), 0];
  const room = el("div", { style: `height:${timelineHeight()}px` });
  const legend = el("div", { class: "legend" });
  const spans = ["From the first pass", "The whole run"].map((title) => el("option", {}, title));
  const menu = el("select", { "aria-label": "Span", onchange: draw }, spans);
  function draw() {
    const first = starts[menu.selectedIndex];
    const shown = layers.filter((layer) => layer.bytes.slice(first).some(Boolean));
    room.replaceChildren(stackedChart(shown, space, first, Math.max(room.clientWidth, 200)));
    legend.replaceChildren(...shown.map((each) => el("span", {}, swatch(each.colour), each.label)));
  }
  new ResizeObserver(draw).observe(room);
  const interval = time(space.role_timeline.interval_ns);
  const note = `The highest moment in each ${interval}, by role. Below it are its phase and its step.`;
  return section("timeline", "Timeline", note, [room, legend], starts[0] > 0 && menu);
}
