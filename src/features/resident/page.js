// Why the process is larger than its live data: the resident set, part by part.
"use strict";

const RESIDENT_PARTS = [
  ["live_bytes", "#79a6f6"],
  ["rounding_bytes", "#c4d7f9"],
  ["stranded_bytes", "#ee776d"],
  ["retained_bytes", "#eda23b"],
  ["mmap_bytes", "#bb93e3"],
  ["shared_memory_bytes", "#e58fc0"],
  ["written_file_bytes", "#d9c75b"],
  ["file_bytes", "#5cbf9e"],
  ["static_bytes", "#b3e2ce"],
  ["memspy_bytes", "#98a4b5"],
  ["unexplained_bytes", "#d5dae2"],
].map(([key, colour]) => ({ key, name: fieldLabel("breakdown", key), colour }));

function residentBar({ title, figures }, largest) {
  const parts = RESIDENT_PARTS.filter(({ key }) => figures[key] > 0).map(
    ({ key, name, colour }) => {
      const share = ratio(figures[key], figures.rss_bytes);
      const tip = withTip(() => [name, `${bytes(figures[key])} (${percent(share)})`]);
      const label = share >= 0.12 && name.split(":")[0];
      return el("div", { style: `width:${100 * share}%;background:${colour}`, ...tip }, label);
    },
  );
  const style = `width:${100 * ratio(figures.rss_bytes, largest)}%`;
  return el(
    "div",
    { class: "bar-row" },
    el(
      "div",
      {},
      el("b", {}, bytes(figures.rss_bytes)),
      " ",
      faint(`${title} (${time(figures.at_ns)})`),
    ),
    el("div", { class: "bar-room" }, el("div", { class: "bar", style }, parts)),
  );
}

// Two of the parts lie within file_bytes.
function withDroppableFiles(figures) {
  const lasting = (figures.shared_memory_bytes ?? 0) + (figures.written_file_bytes ?? 0);
  return { ...figures, file_bytes: figures.file_bytes - lasting };
}

function residentSection(process) {
  const { near_peak: nearPeak, now } = process.resident ?? {};
  const moments = [
    { title: "near the peak", figures: nearPeak },
    { title: "last measured", figures: now?.at_ns !== nearPeak?.at_ns && now },
  ]
    .filter(({ figures }) => figures)
    .map(({ title, figures }) => ({ title, figures: withDroppableFiles(figures) }));
  if (!moments.length) return null;

  const largest = Math.max(...moments.map(({ figures }) => figures.rss_bytes));
  const parts = RESIDENT_PARTS.filter(({ key }) => moments.some(({ figures }) => figures[key]));
  const columns = [
    labelColumn(
      "Part",
      (part) => part.name,
      (name, part) => [swatch(part.colour), name],
    ),
    ...moments.map(({ title, figures }) => ({
      title,
      value: ({ key }) => figures[key],
      show: bytes,
    })),
  ];
  const heap = process.spaces.find((space) => space.source === "malloc");
  let note = "Measured pages of the whole process.";
  if (heap?.peak_bytes && nearPeak?.heap_live_bytes != null) {
    const level = percent(ratio(nearPeak.heap_live_bytes, heap.peak_bytes));
    note += ` The first bar was taken with the heap at ${level} of its peak.`;
  }
  const bars = moments.map((moment) => residentBar(moment, largest));
  return section("resident", "Resident memory", note, [...bars, table(parts, columns).body]);
}

function strandedSection(process) {
  const { near_peak: nearPeak, now } = process.resident ?? {};
  const worst = (nearPeak?.stranded_bytes ?? -1) > (now?.stranded_bytes ?? -1) ? nearPeak : now;
  if (ratio(worst?.stranded_bytes ?? 0, worst?.rss_bytes) < 0.01) return null;
  const note = `Unused space on pages that an op's blocks keep resident, at ${time(worst.at_ns)}.`;
  const columns = [labelColumn("Op", opLabel), fieldColumn("pinning op", "stranded_bytes", bytes)];
  return tableSection("stranded", "Who pins pages", note, worst.stranded_by, columns, { first: 5 });
}

function holesSection(_process, space) {
  const holes = space?.holes;
  if (!holes) return null;
  const text =
    `${bytes(holes.free_bytes)} of ${bytes(holes.reserved_bytes)} reserved is free, in ` +
    `${counted(holes.count, "hole")}; the largest is ${bytes(holes.largest_free_bytes)}.`;
  return section("holes", "Holes", `Measured at ${time(holes.at_ns)}.`, el("p", {}, text));
}
