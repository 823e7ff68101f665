// The controls, and what they do. Names reach the page only as textContent, or as text drawn on a canvas.

/** A search zooms in until its match is this many pixels wide. */
const READABLE = 120;
const ZOOM_WORDS = { pool: "Pool", thread: "Thread", under: "Under", class: "Class", ending: "Ending in" };

const searchBox = /** @type {HTMLInputElement} */ (element("search"));
const address = new Address(render);
const graph = new Graph(describeFrame, zoomToFrame, changeOf);
const table = new Table(go, findInGraph);
const timeline = data.timeline ? new Timeline(data.timeline, selectPeriod) : null;
const findings = new Findings(timeline);
let view = viewOf(address.state, timeline);

/** The number of the current match holds only as long as the list of matches does. @param {State} changes */
function go(changes, gesture = "") {
  const keepsMatches = Object.keys(changes).every(
    (key) => changes[key] === address.state[key] || key === "side" || view.axis.some((row) => row === key),
  );
  address.go({ ...(keepsMatches ? {} : { match: "" }), ...changes }, gesture);
}

/** @param {Period | null} period @returns {State} */
function periodState(period) {
  return period && timeline
    ? { from: timeline.timeOf(period.from), to: timeline.timeOf(period.to + 1) }
    : { from: "", to: "" };
}

/** @param {Period | null} period @param {boolean} byKey */
function selectPeriod(period, byKey) {
  go(periodState(period), byKey ? "period" : "");
  if (timeline) timeline.period = view.period;
  timeline?.draw();
}

/** @param {Frame} frame */
const zoomOf = (frame) => zoomTo(frame.path().map(({ label }) => label), frame.layout);

/** @param {Frame} frame */
function zoomToFrame(frame) {
  const zoom = zoomOf(frame);
  for (const key of view.narrowing) zoom[key] ||= address.state[key];
  go(zoom);
}

/** @param {Frame} root @param {Match} match */
function frameOf(root, { stack, depth }) {
  const frame = root.descend(labelsOf(stack, depth, root.layout).map((label) => label >> KIND_BITS));
  return frame.depth === depth ? frame : null;
}

/**
 * Return: the address that shows a match: on the side of a diff that has it, and zoomed no further than it must be.
 * @param {State} state @param {number} index @returns {State}
 */
function stateShowing(state, index) {
  let next = viewOf(state, timeline);
  if (!next.matches.list[index]) return state;
  if (!next.matches.list[index].value) {
    state = { ...state, ...stateOf(data.profiles.find((side) => side !== next.profile) ?? next.profile) };
    next = viewOf(state, timeline);
  }
  const root = next.narrowing.length ? Frame.root(next.searched, next.layout) : next.root;
  const match = next.matches.list[index];
  const frame = (match && frameOf(root, match)) ?? root;
  const width = document.body.clientWidth;
  /** @param {Frame} outer */
  const shows = (outer) => outer === frame || (frame.value / outer.value) * width >= READABLE;
  const path = [root, ...frame.path()];
  const zoomed = root.descend(next.path);
  const outer = path.includes(zoomed) && shows(zoomed) ? zoomed : (path.find(shows) ?? frame);
  return { ...state, ...zoomOf(outer), match: String(index + 1) };
}

/** @param {number} direction */
function step(direction) {
  const [at, count] = view.isTable ? [table.index, view.rows.length] : [view.match, view.matches.list.length];
  if (!count || !view.names.length) return;
  const index = at < 0 && direction < 0 ? count - 1 : (at + direction + count) % count;
  if (view.isTable) table.choose(index, "step");
  else address.go(stateShowing(address.state, index), "step");
}

function findInGraph() {
  if (view.method) address.go(stateShowing({ ...address.state, view: "", q: `^${data.names[view.method.name]}$` }, 0));
}

/** @param {string} name */
function switchView(name) {
  const { current } = graph;
  const isMethod = current !== graph.zoomed && view.methods.some((method) => method.name === current.name);
  go({ view: name, ...(name === "methods" && isMethod ? { method: data.names[current.name] } : {}) });
}

function toggleApplication() {
  const on = address.state.app !== "1";
  const paths = view.steps.filter(({ key }) => isPath(key)).map((step) => [step.key, carryPath(step, on)]);
  go({ app: on ? "1" : "", method: "", ...Object.fromEntries(paths) });
}

/** @param {string} group */
function toggleGroup(group) {
  go(view.isTable ? { group, view: "" } : { group: view.layout.group === group ? "" : group });
}

function undo() {
  if (view.steps.length) go(NO_ZOOM);
  else if (address.state.q) go({ q: "" });
  else go(periodState(null));
}

/** Reaches full strength where a frame has doubled or halved. @param {Frame} frame */
function changeOf(frame) {
  const [before, after] = sidesOf(view.profile, frame);
  return clamp((2 * (after - before)) / (Math.max(before, after) || 1), -1, 1);
}

/** Shares are of the whole profile in the period, whatever the zoom. @param {Amount} amount */
function describeAmount(amount) {
  const { profile, whole } = view;
  if (!data.diff) return `${formatShown(profile, amount.value)} (${percent(amount.value / whole.value)})`;
  const [before, after] = sidesOf(profile, amount);
  const change = formatChange(before, after) || "none";
  return `${formatShown(profile, before)} before, ${formatShown(profile, after)} after (${change})`;
}

/** @param {Frame} frame */
function numbersOf(frame) {
  if (!frame.value) return "No samples in this period.";
  const parts = [describeAmount(frame)];
  if (data.diff || !frame.parent) return parts[0];
  const callees = frame.children().filter(({ label }) => !isClass(label));
  const self = frame.value - sumOf(callees).value;
  if (!frame.layout.reversed && frame.kind() < KIND_CLASS) parts.push(`self ${formatShown(view.profile, self)}`);
  const kinds = frame.kinds.flatMap((value, kind) => `${KINDS[kind][1]} ${percent(value / frame.value)}`);
  return [...parts, kinds.length > 1 ? kinds.join(", ") : KINDS[frame.kind()][1]].join(" · ");
}

/** @param {string} name @param {string} numbers */
function showDetails(name, numbers) {
  element("name").textContent = name;
  element("numbers").textContent = numbers;
}

/** @param {Frame} frame */
function describeFrame(frame) {
  showDetails(data.names[frame.name], numbersOf(frame));
}

function describeMatches() {
  const { names, isTable, rows, matches, match } = view;
  const [at, count] = isTable ? [table.index, rows.length] : [match, matches.list.length];
  /** @type {(one: string, many: string) => string} */
  const counted = (one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
  if (!names.length) return isTable ? counted("method", "methods") : "";
  if (!count) return view.steps.length && (isTable || view.searched !== view.stacks) ? "No match in this zoom" : "No match";
  const position = at < 0 ? counted("match", "matches") : `${(at + 1).toLocaleString("en")} of ${count.toLocaleString("en")}`;
  return isTable ? position : `${position} · ${describeAmount(matches.amount)}`;
}

function describePeriod() {
  if (data.diff) {
    const sides = data.profiles.map(({ side, seconds }) => `${formatTime(seconds * 1e9)} ${side ? "after" : "before"}`);
    const missing = sides.length > 1 ? "" : "; the other side has no samples";
    return `Change in ${data.names[view.profile.name]}: ${sides.reverse().join(", ")}${missing}`;
  }
  if (view.profile.isSnapshot) return "The latest snapshot of each JVM, whatever period is selected";
  return timeline?.describe(view.period) ?? "";
}

/** Each part of the zoom is a button that undoes it. With none, there is room to name the hottest method. */
function showZoom() {
  const box = element("zoom");
  /** @type {(words: string, title: string, className: string, changes: State) => void} */
  const add = (words, title, className, changes) => {
    const button = append(box, "button", "", className);
    append(button, "span", words);
    button.title = title;
    button.onclick = () => go(changes);
  };
  box.replaceChildren();
  for (const { key, wanted, names, isWhole } of view.steps) {
    const shown = names.length ? `${ZOOM_WORDS[key]} ${withoutPackage(data.names[names[names.length - 1]])}` : "";
    const words = isWhole ? shown : `${shown}${shown && ": "}${withoutPackage(wanted)} has no samples here`;
    add(words, `${ZOOM_WORDS[key]} ${wanted}. Click to undo.`, isWhole ? "" : "partial", { [key]: "" });
  }
  if (view.isTable || data.diff || !view.methods.length) return;
  const known = view.methods.filter(({ name }) => name !== NOT_APPLICATION >> KIND_BITS);
  if (!known.length) return;
  const { name, self } = known.reduce((a, b) => (b.self.value > a.self.value ? b : a));
  const words = `Hottest: ${withoutPackage(data.names[name])}, ${describeAmount(self)} self`;
  add(words, "Show the table of methods. Key: m", "hint", { view: "methods", sort: "", q: "", method: "" });
}

function showControls() {
  const { state } = address;
  const { isTable, layout } = view;
  const pressed = {
    flames: !isTable && !layout.reversed,
    reversed: layout.reversed,
    methods: isTable,
    pools: !isTable && layout.group === "pool",
    threads: !isTable && layout.group === "thread",
    app: state.app === "1",
  };
  for (const [id, on] of Object.entries(pressed)) element(id).ariaPressed = String(on);
  profileButtons.forEach((button, index) => (button.ariaPressed = String(data.profiles[index] === view.profile)));
  for (const id of ["previous", "next"]) element(id).toggleAttribute("disabled", !view.names.length);
  if (searchBox.value !== state.q) searchBox.value = state.q;
  element("period").textContent = describePeriod();
  element("whole").hidden = !view.period;
  const damage = data.damaged ? [`Damaged files left out, in whole or in part: ${data.damaged}.`] : [];
  element("warning").textContent = [...damage, ...view.notes].join(" ");
  const zoomed = view.steps.map(({ wanted }) => withoutPackage(wanted)).slice(-1);
  const filtered = data.filter ? " (filtered)" : "";
  document.title = [...zoomed, data.names[view.profile.name], `${services}${filtered}`, "ringprof"].join(" · ");
  findings.show(state);
  showZoom();
}

const mainPart = () => (view.isTable ? table.box : graph.canvas);

function render() {
  view = viewOf(address.state, timeline);
  showControls();
  if (timeline) timeline.period = view.period;
  timeline?.show(view.profile);
  timeline?.draw();
  element("table").hidden = !view.isTable;
  element("scroller").hidden = element("legend").hidden = view.isTable;
  const { root, method, matches, match } = view;
  if (view.isTable) {
    table.show(view, address.state.sort);
    if (method) showDetails(data.names[method.name], `${describeAmount(method.total)} · self ${describeAmount(method.self)}`);
    else showDetails("", view.stacks.length ? "" : "No samples in this period.");
  } else {
    graph.show(root, root.descend(view.path), match < 0 ? null : frameOf(root, matches.list[match]), view.names);
  }
  element("matches").textContent = describeMatches();
  const focused = document.activeElement;
  if (focused === document.body || !focused?.getClientRects().length) mainPart().focus({ preventScroll: true });
}

function redraw() {
  timeline?.draw();
  if (view.isTable) return;
  graph.layOut();
  if (graph.current === graph.marked) graph.moveTo(graph.marked);
  else graph.draw();
}

/** A choice lasts as long as the tab. It is not in the address, since a link's reader has their own. */
function setTheme(dark = prefersDark.matches, isChoice = false) {
  try {
    if (isChoice) sessionStorage.setItem("dark", String(dark));
    dark = (sessionStorage.getItem("dark") ?? String(dark)) === "true";
  } catch {
    // The browser keeps nothing for this page.
  }
  document.documentElement.classList.toggle("dark", dark);
}

const profileButtons = data.profiles.map((profile) => {
  const words = data.diff ? `Widths ${profile.side ? "after" : "before"}` : data.names[profile.name];
  const button = append(element("profiles"), "button", words);
  button.onclick = () => go(stateOf(profile));
  return button;
});

const CHANGES = [
  ["more", "More than before"],
  ["same", "Unchanged"],
  ["less", "Less than before"],
];
for (const [name, words] of [...(data.diff ? CHANGES : KINDS), ["match", "Search match"]]) {
  const item = append(element("legend"), "li");
  append(item, "i").style.background = `var(--${name})`;
  item.append(words);
}

const services = data.services.join(", ") || "Profile";
element("title").textContent = services;
element("filter").textContent = data.filter && `Filtered by ${data.filter}. Other samples are not on this page.`;
element("timeline").hidden = !timeline;
element("app").hidden = !applicationNames.size && !address.state.app;

/** For each button: its key, and what both do. @type {Record<string, [string, () => void]>} */
const BUTTONS = {
  flames: ["g", () => switchView("")],
  reversed: ["r", () => switchView(view.layout.reversed ? "" : "reversed")],
  methods: ["m", () => switchView(view.isTable ? "" : "methods")],
  pools: ["p", () => toggleGroup("pool")],
  threads: ["t", () => toggleGroup("thread")],
  app: ["a", toggleApplication],
  next: ["n", () => step(1)],
  previous: ["N", () => step(-1)],
  theme: ["d", () => (setTheme(!document.documentElement.classList.contains("dark"), true), redraw())],
};
for (const [id, [, action]] of Object.entries(BUTTONS)) element(id).onclick = action;
element("whole").onclick = () => go(periodState(null));
// After a click on a control, the arrows still move in the graph or the table.
element("finder").parentElement?.addEventListener("click", (event) => {
  if (event.detail && event.target instanceof HTMLButtonElement) mainPart().focus({ preventScroll: true });
});
searchBox.oninput = () => go({ q: searchBox.value, method: "" }, "typing");
searchBox.addEventListener("keydown", (event) => {
  event.stopPropagation();
  if (event.isComposing) return;
  onKey(event, {
    Enter: () => step(event.shiftKey ? -1 : 1),
    ArrowDown: () => mainPart().focus(),
    Escape: () => (go({ q: "" }), mainPart().focus()),
  });
});
document.onkeydown = (event) =>
  onKey(event, {
    ...Object.fromEntries(profileButtons.map((button, index) => [index + 1, () => button.click()])),
    ...Object.fromEntries(Object.values(BUTTONS)),
    "/": () => (searchBox.focus(), searchBox.select()),
    "?": () => element("keys").click(),
    s: () => view.isTable && table.sortByNext(),
    f: () => findings.followNext(),
    Escape: undo,
  });

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => (setTheme(), redraw());
setTheme();
render();
new ResizeObserver(redraw).observe(graph.scroller);
addEventListener("resize", redraw);
