// The controls, and what they do. Names reach the page only as textContent, or as text drawn on a canvas.

data.profiles.sort((a, b) => a.rank - b.rank || b.side - a.side);

const view = { profile: data.profiles[0], reversed: false, threads: false, stacks: /** @type {Stack[]} */ ([]) };
const searchBox = /** @type {HTMLInputElement} */ (element("search"));
const graph = new Graph(describeFrame, changeOf);
const timeline = data.timeline ? new Timeline(data.timeline, rebuild) : null;

/** @param {Frame} frame */
const sidesOf = ({ value, other }) => (view.profile.side ? [other, value] : [value, other]);

/** Reaches full strength where a frame has doubled or halved. @param {Frame} frame */
function changeOf(frame) {
  const [before, after] = sidesOf(frame);
  return clamp((2 * (after - before)) / (Math.max(before, after) || 1), -1, 1);
}

/** @param {number} amount */
const formatShown = (amount) => formatAmount(view.profile, amount) + (isRate(view.profile) ? "/s" : "");

/** @param {Frame} frame */
function numbersOf(frame) {
  if (!frame.value) return "No samples in this period.";
  if (data.diff) {
    const [before, after] = sidesOf(frame);
    const change = before ? `${after < before ? "" : "+"}${percent(after / before - 1)}` : "new";
    return `${formatShown(before)} before, ${formatShown(after)} after (${change})`;
  }
  const parts = [`${formatShown(frame.value)} (${percent(frame.value / graph.root.value)})`];
  if (!frame.parent) return parts[0];
  const below = frame.children().reduce((sum, child) => sum + child.value, 0);
  if (!frame.reversed) parts.push(`self ${formatShown(frame.value - below)}`);
  const kinds = frame.kinds.flatMap((value, kind) => `${KINDS[kind][1]} ${percent(value / frame.value)}`);
  return [...parts, kinds.length > 1 ? kinds.join(", ") : KINDS[frame.kind()][1]].join(" · ");
}

/** @param {Frame} frame */
function describeFrame(frame) {
  element("name").textContent = data.names[frame.name];
  element("numbers").textContent = numbersOf(frame);
}

function search() {
  const text = searchBox.value.toLowerCase();
  graph.matches = text ? data.names.map((name, index) => index > 0 && name.toLowerCase().includes(text)) : [];
  const value = text ? matchedValue(view.stacks, graph.matches) : 0;
  const found = value ? `${percent(value / graph.root.value)} matched (${formatShown(value)})` : "No match";
  element("matches").textContent = text ? found : "";
  graph.draw();
}

function describePeriod() {
  if (data.diff) {
    const sides = data.profiles.map(({ side, seconds }) => `${digits(seconds)} s ${side ? "after" : "before"}`);
    const missing = sides.length > 1 ? "" : "; the other side has no samples";
    return `Change in ${data.names[view.profile.name]}: ${sides.reverse().join(", ")}${missing}`;
  }
  if (view.profile.isSnapshot) return "The latest snapshot of each JVM, whatever period is selected";
  return timeline?.describe(timeline.period) ?? "";
}

function rebuild() {
  const period = view.profile.isSnapshot ? null : (timeline?.period ?? null);
  profileButtons.forEach((button, index) => (button.ariaPressed = String(data.profiles[index] === view.profile)));
  element("reversed").ariaPressed = String(view.reversed);
  element("threads").ariaPressed = String(view.threads);
  element("period").textContent = describePeriod();
  element("whole").hidden = !timeline?.period;
  timeline?.show(view.profile);
  timeline?.draw();
  view.stacks = gatherStacks(view.profile, period, view.threads);
  graph.show(Frame.root(view.stacks, view.reversed));
  search();
}

function redraw() {
  timeline?.draw();
  graph.layOut();
  graph.draw();
}

/** @param {boolean} [dark] the opposite of now, if left out */
function setTheme(dark) {
  document.documentElement.classList.toggle("dark", dark);
  redraw();
}

/** @param {"reversed" | "threads"} option */
function toggle(option) {
  view[option] = !view[option];
  rebuild();
}

function clearSearch() {
  searchBox.value = "";
  graph.canvas.focus();
  search();
}

function undo() {
  if (graph.zoomed !== graph.root) graph.zoom(graph.root);
  else if (searchBox.value) clearSearch();
  else timeline?.select(null);
}

const profileButtons = data.profiles.map((profile) => {
  const button = element("profiles").appendChild(document.createElement("button"));
  button.textContent = data.diff ? `Widths ${profile.side ? "after" : "before"}` : data.names[profile.name];
  button.onclick = () => {
    view.profile = profile;
    rebuild();
  };
  return button;
});

const CHANGES = [
  ["more", "More than before"],
  ["same", "Unchanged"],
  ["less", "Less than before"],
];
for (const [name, words] of [...(data.diff ? CHANGES : KINDS), ["match", "Search match"]]) {
  const item = element("legend").appendChild(document.createElement("li"));
  item.appendChild(document.createElement("i")).style.background = `var(--${name})`;
  item.append(words);
}

element("title").textContent = data.services.join(", ") || "Profile";
document.title = `${element("title").textContent} · ringprof`;
element("warning").textContent = data.damaged ? `Damaged files left out, in whole or in part: ${data.damaged}` : "";
element("timeline").hidden = !timeline;
element("reversed").onclick = () => toggle("reversed");
element("threads").onclick = () => toggle("threads");
element("unzoom").onclick = () => graph.zoom(graph.root);
element("whole").onclick = () => timeline?.select(null);
element("theme").onclick = () => setTheme();
searchBox.oninput = search;
searchBox.addEventListener("keydown", (event) => {
  event.stopPropagation();
  onKey(event, { Enter: () => graph.nextMatch(), Escape: clearSearch });
});
document.onkeydown = (event) =>
  onKey(event, {
    ...Object.fromEntries(profileButtons.map((button, index) => [index + 1, () => button.click()])),
    "/": () => searchBox.focus(),
    "?": () => element("keys").click(),
    n: () => graph.nextMatch(),
    r: () => toggle("reversed"),
    t: () => toggle("threads"),
    d: () => setTheme(),
    Escape: undo,
  });

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);
rebuild();
new ResizeObserver(redraw).observe(graph.scroller);
graph.canvas.focus();
