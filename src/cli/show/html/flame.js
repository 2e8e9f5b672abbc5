// A flame graph of one space, root on top. It offers only figures that add up over ops.
"use strict";

const FLAME_FIGURES = [
  { key: "at_peak_bytes", title: "Held at the peak", show: bytes },
  { key: "before_teardown_bytes", title: "Live before teardown", show: bytes },
  { key: "live_bytes", title: "Live at the last reading", show: bytes },
  { key: "total_bytes", title: "Allocated in all", show: bytes },
  { key: "allocs", title: "Allocations", show: count },
];
// Widths are parts of the whole graph.
const FLAME = { rowPixels: 22, levels: 6, narrowest: 0.003, groupWidth: 0.08 };
const IMPORTS = "(imports)";
const WIDTH_FOR = { name: 0.025, figure: 0.12 };

const flameNode = (name, parent, kind) => ({ name, parent, kind, value: 0, children: new Map() });

function addToChild(node, name, kind, value) {
  const key = kind + name; // a tag may be called "(untagged)"
  if (!node.children.has(key)) node.children.set(key, flameNode(name, node, kind));
  const child = node.children.get(key);
  child.value += value;
  return child;
}

// A layer such as "ResNet.layer1.0" nests, so that a block shows the sum of its layers.
const tagParts = ({ path, kinds }) =>
  path.flatMap((name, at) => (kinds?.[at] === "layer" ? name.split(/(?=\.)/) : [name]));

const code = (names) => names.map((name) => [name, "code"]);
const places = (names) => names.map((name) => [name, "place"]);

function opSteps(op) {
  if (op.path.length) return tagParts(op).map((name) => [name, "tag"]);
  return code(["(untagged)", op.library].filter(Boolean));
}

// Under an op come its lines or its stacks, innermost frame first, since that one says the most.
// By line, the line comes first, and then the op. By stack, the outermost frame comes first.
const FLAME_ORDERS = [
  { title: "By op", steps: ({ op, outer }) => [...opSteps(op), ...places(outer)] },
  { title: "By line", steps: ({ op, outer }) => [...places(outer.slice(0, 1)), ...opSteps(op)] },
  {
    title: "By call stack",
    steps: ({ op, outer, inner }) => [...places([...outer].reverse().concat(inner)), ...opSteps(op)],
  },
];

function flameTree(space, branches, key, order) {
  const root = flameNode(space.name, null, "root");
  const left = new Map(space.ops.map((op) => [op, op[key]]));
  function add(op, steps, wanted, estimated) {
    const value = Math.min(wanted, left.get(op));
    if (!(value > 0)) return;
    left.set(op, left.get(op) - value);
    root.value += value;
    steps.reduce((at, [name, kind]) => {
      const child = addToChild(at, name, kind, value);
      if (estimated && kind === "place") child.estimate = (child.estimate ?? 0) + value;
      return child;
    }, root);
  }
  for (const branch of branches) {
    // Imports are one box, with a box for each line that imports under it.
    const steps = branch.isImport ? places([IMPORTS, branch.outer[0]]) : order.steps(branch);
    add(branch.op, steps, branch.figures[key], branch.estimated);
  }
  for (const op of space.ops) {
    for (const stack of branches.length ? [] : (op.stacks ?? [])) {
      const frames = stack.frames.slice(stack.allocator_frames).map(frameLabel);
      add(op, [...opSteps(op), ...code(frames)], stack[key]);
    }
    add(op, [...code(order === FLAME_ORDERS[0] ? [] : ["(no line)"]), ...opSteps(op)], op[key]);
  }
  return root;
}

// Tags are warm and code is cool; a name keeps its colour everywhere.
function flameColour({ name, kind }) {
  if (kind === "root" || kind === "group") return "#d5dae2";
  const hash = [...name].reduce((sofar, each) => (sofar * 31 + each.codePointAt(0)) % 9973, 7);
  if (kind === "tag") return `hsl(${14 + (hash % 34)} 90% ${72 + (hash % 9)}%)`;
  if (kind === "place") return `hsl(${118 + (hash % 36)} 45% ${76 + (hash % 9)}%)`;
  return `hsl(${196 + (hash % 26)} 62% ${78 + (hash % 8)}%)`;
}

const lineage = (node) => (node ? [...lineage(node.parent), node] : []);

function fullName(node) {
  const names = lineage(node).filter((each) => each === node || each.kind !== "group");
  return names
    .map(({ name }) => name)
    .join(" > ")
    .replaceAll(" > .", ".");
}

// Children too narrow to see are drawn in groups, each of which opens like any other box.
function visibleChildren(node, whole) {
  const children = [...node.children.values()].sort((a, b) => b.value - a.value);
  const wide = children.filter((child) => child.value >= whole * FLAME.narrowest);
  const narrow = children.slice(wide.length);
  const groups = Math.max(Math.floor(sum(narrow, "value") / (whole * FLAME.groupWidth)), 1);
  const size = Math.ceil(narrow.length / groups);
  for (let at = 0; at < narrow.length; at += size) {
    const members = narrow.slice(at, at + size);
    const name = `${members[0].name} and ${count(members.length - 1)} more`;
    const group = { ...flameNode(name, node, "group"), value: sum(members, "value"), members };
    wide.push(members.length > 1 ? group : members[0]);
  }
  return wide;
}

function drawFlame(room, focus, figure) {
  const ancestors = lineage(focus);
  const boxes = [];
  let rows = 0;

  function addBox(node, row, left, width) {
    const share = percent(ratio(node.value, ancestors[0].value));
    const amount = (node.estimate >= 0.02 * node.value ? "~" : "") + figure.show(node.value);
    const tip = withTip(() => [
      printable(fullName(node)),
      `${figure.title}: ${amount} (${share})`,
    ]);
    const onclick = () => {
      tip.onpointerleave();
      if (node.members) node.children = new Map(node.members.entries());
      drawFlame(room, node, figure);
    };
    const place = `top:${row * FLAME.rowPixels}px;left:${100 * left}%;width:${100 * width}%`;
    const style = `${place};background:${flameColour(node)}`;
    const label = `${printable(node.name)} \u00b7 ${amount}`;
    const attributes = { style, onclick, "aria-label": label, ...tip };
    const text =
      width >= WIDTH_FOR.figure ? label : width >= WIDTH_FOR.name && printable(node.name);
    boxes.push(el("button", attributes, text));
    rows = Math.max(rows, row + 1);
  }

  function addChildren(node, row, left) {
    if (row >= ancestors.length + FLAME.levels) return;
    for (const child of visibleChildren(node, focus.value)) {
      const width = child.value / focus.value;
      addBox(child, row, left, width);
      if (width >= FLAME.narrowest) addChildren(child, row + 1, left);
      left += width;
    }
  }

  for (const [row, node] of ancestors.entries()) addBox(node, row, 0, 1);
  addChildren(focus, ancestors.length, 0);
  room.style.height = `${rows * FLAME.rowPixels}px`;
  room.replaceChildren(...boxes);
}

function flameSection(process, space) {
  if (!space.ops.length) return null;
  const branches = FEATURES.flameBranches(process, space);
  const figures = FLAME_FIGURES.filter(({ key }) => space.ops[0][key] != null);
  const room = el("div", { class: "flame" });
  const menu = (name, items) => {
    const options = items.map(({ title }) => el("option", {}, title));
    return el("select", { "aria-label": name, onchange: draw }, options);
  };
  const figureMenu = menu("Figure", figures);
  const orderMenu = menu("Order", FLAME_ORDERS);
  function draw() {
    const figure = figures[figureMenu.selectedIndex];
    const order = FLAME_ORDERS[orderMenu.selectedIndex];
    drawFlame(room, flameTree(space, branches, figure.key, order), figure);
  }
  draw();
  const note = "Tags are orange, libraries blue and lines of code green. Click to zoom.";
  const menus = el("span", { class: "menus" }, branches.length && orderMenu, " ", figureMenu);
  return section("flame", "Who holds it", note, room, menus);
}
