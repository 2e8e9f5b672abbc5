// The answer, as the first screen gives it. Its data comes from text_page.c.
"use strict";

const SCREENS = JSON.parse(document.getElementById("screens").textContent);

const screenOf = (process) => SCREENS[allProcesses.indexOf(process)];
const screenSpace = (process, space) => screenOf(process).find(({ name }) => name === space?.name);
const leadingSpaceName = (process) => screenOf(process)[0]?.name;

const holderBytes = (holder, key) => (holder.estimated && holder[key] ? "~" : "") + bytes(holder[key]);

// Imports lead only where the program's own work held next to nothing.
function leadingHolder(process, space) {
  const { holders } = screenSpace(process, space);
  const own = holders.find((holder) => !holder.is_imports);
  const holder = own && own.at_peak_bytes >= space.peak_bytes / 100 ? own : holders[0];
  if (!holder) return null;
  const label = [holder.from, holder.label].filter(Boolean).join("  ");
  return { ...holder, label: printable(label), amount: holderBytes(holder, "at_peak_bytes") };
}

function headline(process, space) {
  const roles = heldRoles(space).filter(({ role }) => role !== "imports" && role !== "other");
  const parts = roles
    .filter((each) => each.at_peak_bytes >= space.peak_bytes / 20)
    .slice(0, 3)
    .map((each) => `${bytes(each.at_peak_bytes)} of ${roleLabel(each.role)}`);
  const holder = leadingHolder(process, space);
  const rest = parts.length
    ? `It held ${new Intl.ListFormat("en-GB").format(parts)}.`
    : holder && !holder.is_imports && `${printable(holder.from) || holder.label} held ${holder.amount} of the peak.`;
  const sentences = [printable(screenSpace(process, space).sentence), rest];
  return el("p", { id: "headline" }, sentences.filter(Boolean).join(" "));
}

function holdersSection(process, space) {
  const shown = screenSpace(process, space);
  if (!shown) return null;
  const cell = (_, holder) => [
    el(holder.is_source ? "code" : "span", {}, printable(holder.label)),
    holder.inferred && badge("inferred"),
  ];
  const figure = (title, key) => column(title, key, (_, holder) => holderBytes(holder, key));
  const columns = [
    labelColumn("Holder", (holder) => `${holder.label} ${holder.from}`, cell),
    figure("at peak", "at_peak_bytes"),
    shareColumn("at_peak_bytes", sum(space.ops, "at_peak_bytes")),
    figure(process.state === "running" ? "now" : "at the end", "held_bytes"),
    column("from", "from", printable),
  ];
  const hidden = shown.holder_count - shown.holders.length;
  const note =
    "By layer or tag, or else by line. Repeated layers are one row." +
    (hidden ? ` The ${count(hidden)} smallest are only under Lines and Ops.` : "");
  return tableSection("holders", "Held by", note, shown.holders, columns, { first: 8 });
}
