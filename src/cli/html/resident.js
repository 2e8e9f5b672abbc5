// Why the process is larger than its live data: the resident set, part by part.
"use strict";

const RESIDENT_PARTS = [
  ["live_bytes", "live heap blocks", "#3f76dc"],
  ["rounding_bytes", "rounding and headers", "#9dbcf2"],
  ["stranded_bytes", "stranded: unused on pages that live blocks pin", "#d6453a"],
  ["retained_bytes", "retained: heap pages with no block", "#eda23b"],
  ["mmap_bytes", "the program's own mappings", "#9a62d0"],
  ["file_bytes", "mapped files and code", "#2a9d78"],
  ["static_bytes", "stacks and static data", "#8fd0b5"],
  ["memspy_bytes", "memspy", "#6b7686"],
  ["unexplained_bytes", "unexplained", "#c3c9d2"],
].map(([key, name, colour]) => ({ key, name, colour }));

function residentBar({ title, figures }, largest) {
  const parts = RESIDENT_PARTS.filter(({ key }) => figures[key] > 0).map(({ key, name, colour }) => {
    const share = ratio(figures[key], figures.rss_bytes);
    const tip = withTip(() => [name, `${bytes(figures[key])} (${percent(share)})`]);
    return el("div", { style: `width:${100 * share}%;background:${colour}`, ...tip });
  });
  const style = `width:${100 * ratio(figures.rss_bytes, largest)}%`;
  return el(
    "div",
    { class: "bar-row" },
    el("div", {}, el("b", {}, bytes(figures.rss_bytes)), " ", faint(`${title} (${time(figures.at_ns)})`)),
    el("div", { class: "bar-room" }, el("div", { class: "bar", style }, parts)),
  );
}

function residentSection(process) {
  const { near_peak: nearPeak, now } = process.resident ?? {};
  const moments = [
    { title: "near the peak", figures: nearPeak },
    { title: "last measured", figures: now },
  ].filter(({ figures }) => figures);
  if (!moments.length) return null;

  const largest = Math.max(...moments.map(({ figures }) => figures.rss_bytes));
  const parts = RESIDENT_PARTS.filter(({ key }) => moments.some(({ figures }) => figures[key]));
  const columns = [
    labelColumn("Part", (part) => part.name, (name, part) => [swatch(part.colour), name]),
    ...moments.map(({ title, figures }) => ({ title, value: ({ key }) => figures[key], show: bytes })),
  ];
  const heap = process.spaces.find((space) => space.name === "heap");
  let note = "Measured pages of the whole process.";
  if (heap && nearPeak?.heap_live_bytes != null)
    note += ` Near the peak, the heap stood at ${percent(ratio(nearPeak.heap_live_bytes, heap.peak_bytes))} of it.`;
  const bars = moments.map((moment) => residentBar(moment, largest));
  return section("resident", "Resident memory", note, [...bars, table(parts, columns).body]);
}

function strandedSection(process) {
  const { near_peak: nearPeak, now } = process.resident ?? {};
  const worst = (nearPeak?.stranded_bytes ?? -1) > (now?.stranded_bytes ?? -1) ? nearPeak : now;
  if (ratio(worst?.stranded_bytes ?? 0, worst?.rss_bytes) < 0.01) return null;
  const note = `Unused space on pages that an op's blocks keep resident, at ${time(worst.at_ns)}.`;
  const columns = [labelColumn("Op", opLabel), column("stranded", "stranded_bytes", bytes)];
  return tableSection("stranded", "Who pins pages", note, worst.stranded_by, columns, { first: 5 });
}
