// A device, split around PyTorch's cache.
"use strict";

function splitSection(_process, space) {
  const tensors = space?.tensors;
  if (!tensors) return null;
  const moments = ["at_peak", "now", "at_failure"]
    .map((key) => [fieldLabel("tensors", key), tensors[key]])
    .filter(([, split]) => split);
  const libraries = moments.flatMap(([, split]) => split.libraries.map(({ library }) => library));
  const outsider = (name) => [
    `${fieldLabel("split", "outside_bytes")}: ${printable(name)}`,
    (split) =>
      split.outside_bytes && (split.libraries.find(({ library }) => library === name)?.bytes ?? 0),
  ];
  const part = (key) => [fieldLabel("split", key), (split) => split[key]];
  const parts = [
    part("tensor_bytes"),
    part("idle_bytes"),
    ...[...new Set(libraries)].map(outsider),
    part("total_bytes"),
    ...(moments.some(([, split]) => split.unmapped_bytes) ? [part("unmapped_bytes")] : []),
  ];
  const note = "Each column is one moment.";
  return tableSection("split", `What ${printable(tensors.device)} held`, note, parts, [
    labelColumn("Part", ([name]) => name),
    ...moments.map(([title, split]) => ({ title, value: ([, of]) => of(split), show: bytes })),
  ]);
}
