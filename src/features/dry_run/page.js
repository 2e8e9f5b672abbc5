// The verdict of a dry run.
"use strict";

function dryRunSection({ dry_run: run }) {
  if (!run) return null;
  const answer =
    run.fits == null ? "Cannot tell whether it fits" : run.fits ? "It fits" : "It does not fit";
  const amount = `${run.is_lower_bound ? "at least " : ""}${bytes(run.needed_bytes ?? 0)}`;
  const where = run.where ? `, ${printable(run.where)}` : "";
  const need = `: it needs ${amount} of ${bytes(run.capacity_bytes)}${where}`;
  const sentences = [
    run.outside_bytes != null &&
      `That allows ${bytes(run.outside_bytes)} for the context and for libraries, ` +
        `give or take ${bytes(run.doubt_bytes)}.`,
    ...run.doubts.map(({ text }) => text),
    run.was_ended && `Not seen: whatever comes after ${counted(run.steps, "step")}.`,
    ...run.not_modelled.map((what) => `Not modelled: ${what}.`),
    ...run.guesses.map(
      ({ file, line, what, decides_size }) =>
        `Guessed at ${file}:${line}: ${what}${decides_size ? ", from which a size follows" : ""}.`,
    ),
  ];
  const items = sentences.filter(Boolean).map((text) => el("li", {}, printable(text)));
  const title = `${answer}${run.needed_bytes == null ? "" : need}`;
  const note = `All figures are predicted, on an emulated ${printable(run.product)}. Nothing was computed.`;
  return section("dry-run", title, note, el("ul", {}, items));
}
