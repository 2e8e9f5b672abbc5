// A flame graph of one space, root on top. It offers only figures that add up over ops.
"use strict";

const FLAME_FIGURES = [
  { key: "at_peak_bytes", title: "Held at the peak", show: bytes },
  { key: "live_bytes", title: "Live at the last reading", show: bytes },
  { key: "total_bytes", title: "Allocated in all", show: bytes },
  { key: "allocs", title: "Allocations", show: count },
];
const FLAME = { rowPixels: 22, levels: 8, narrowest: 0.004, narrowestLabel: 0.025 };

const flameNode = (name, parent, kind) => ({ name, parent, kind, value: 0, children: new Map() });

function addToChild(node, name, kind, value) {
  const key = kind + name; // a tag may be called "(untagged)"
  if (!node.children.has(key)) node.children.set(key, flameNode(name, node, kind));
  const child = node.children.get(key);
  child.value += value;
  return child;
}

// Under a library come its stacks, innermost frame first, since that one says the most.
function flameTree(space, key) {
  const root = flameNode(space.name, null, "root");
  for (const op of space.ops) {
    if (!(op[key] > 0)) continue;
    root.value += op[key];
    let node = root;
    for (const name of op.path) node = addToChild(node, name, "tag", op[key]);
    if (!op.path.length) node = addToChild(node, "(untagged)", "code", op[key]);
    if (op.library) node = addToChild(node, op.library, "code", op[key]);
    let left = op[key];
    for (const stack of op.stacks ?? []) {
      const value = Math.min(stack[key], left);
      if (!(value > 0)) continue;
      left -= value;
      const frames = stack.frames.slice(stack.allocator_frames);
      frames.reduce((at, frame) => addToChild(at, frameLabel(frame), "code", value), node);
    }
  }
  return root;
}

// Tags are warm and code is cool; a name keeps its colour everywhere.
function flameColour({ name, kind }) {
  if (kind === "root" || kind === "rest") return "#d5dae2";
  const hash = [...name].reduce((sofar, each) => (sofar * 31 + each.codePointAt(0)) % 9973, 7);
  if (kind === "tag") return `hsl(${14 + (hash % 34)} 90% ${72 + (hash % 9)}%)`;
  return `hsl(${196 + (hash % 26)} 62% ${78 + (hash % 8)}%)`;
}

const lineage = (node) => (node ? [...lineage(node.parent), node] : []);

// Children too narrow to see are drawn as one, which opens like any other.
function visibleChildren(node, smallest) {
  const children = [...node.children.values()].sort((a, b) => b.value - a.value);
  let kept = children.filter((child) => child.value >= smallest).length;
  if (node.kind === "rest" && node.value * FLAME.narrowest >= smallest) kept = Math.max(kept, 100);
  const rest = children.slice(kept);
  if (rest.length < 2) return children;
  const group = flameNode(`${count(rest.length)} more`, node.kind === "rest" ? node.parent : node, "rest");
  return [...children.slice(0, kept), { ...group, value: sum(rest, "value"), rest }];
}

function drawFlame(room, focus, figure) {
  const ancestors = lineage(focus);
  const boxes = [];
  let rows = 0;

  function addBox(node, row, left, width) {
    const share = percent(ratio(node.value, ancestors[0].value));
    const tip = withTip(() => [
      printable(lineage(node).slice(node.parent ? 1 : 0).map(({ name }) => name).join(" > ")),
      `${figure.title}: ${figure.show(node.value)} (${share})`,
    ]);
    const onclick = () => {
      tip.onpointerleave();
      if (node.rest) node.children = new Map(node.rest.entries());
      drawFlame(room, node, figure);
    };
    const place = `top:${row * FLAME.rowPixels}px;left:${100 * left}%;width:${100 * width}%`;
    const style = `${place};background:${flameColour(node)}`;
    const label = `${printable(node.name)} \u00b7 ${figure.show(node.value)}`;
    const attributes = { style, onclick, "aria-label": label, ...tip };
    boxes.push(el("button", attributes, width >= FLAME.narrowestLabel && label));
    rows = Math.max(rows, row + 1);
  }

  function addChildren(node, row, left) {
    if (row >= ancestors.length + FLAME.levels) return;
    for (const child of visibleChildren(node, focus.value * FLAME.narrowest)) {
      const width = child.value / focus.value;
      addBox(child, row, left, width);
      if (width >= FLAME.narrowest) addChildren(child, row + 1, left);
      left += width;
    }
  }

  ancestors.forEach((node, row) => addBox(node, row, 0, 1));
  addChildren(focus, ancestors.length, 0);
  room.style.height = `${rows * FLAME.rowPixels}px`;
  room.replaceChildren(...boxes);
}

function flameSection(space) {
  if (!space.ops.length) return null;
  const room = el("div", { class: "flame" });
  const titles = FLAME_FIGURES.map(({ title }) => el("option", {}, title));
  const choice = el("select", { "aria-label": "Figure" }, titles);
  choice.onchange = () => {
    const figure = FLAME_FIGURES[choice.selectedIndex];
    drawFlame(room, flameTree(space, figure.key), figure);
  };
  choice.onchange();
  const note = "Tags are orange. Untagged memory is blue, by library and then by caller. Click to zoom.";
  return section("flame", "Who holds it", note, room, choice);
}
