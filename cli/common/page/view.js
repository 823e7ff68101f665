// From the address to what is shown. Each stage is worked out again only if its own inputs have changed.

/** @typedef {ReturnType<typeof viewOf>} View */

data.profiles.sort((a, b) => a.rank - b.rank || b.side - a.side);

/** @type {boolean[]} */
const NO_NAMES = [];

const stages = {
  stacks: remembering(gatherStacks),
  steps: Object.fromEntries(ZOOM_KEYS.map((key) => [key, remembering(takeStep)])),
  layout: remembering((/** @type {boolean} */ reversed, /** @type {Layout["group"]} */ group) => ({ reversed, group })),
  root: remembering(Frame.root),
  names: remembering(matchNames),
  matches: remembering(findMatches),
  methods: remembering(tallyMethods),
  rows: remembering(sortMethods),
};

/** Return: the part of the address that chooses this profile. @param {Profile} profile @returns {State} */
function stateOf(profile) {
  if (data.diff) return { side: profile === data.profiles[0] ? "" : "before" };
  return { type: data.names[profile.name] };
}

/**
 * Takes the keys that are not rows of the tree, and then those that are.
 * @param {State} state @param {Stack[]} stacks @param {ZoomKey[]} axis
 */
function applyZoom(state, stacks, axis) {
  /** @type {Step[]} */
  const steps = [];
  let chosen = stacks;
  /** @param {ZoomKey} key */
  const take = (key) => {
    const step = stages.steps[key](key, state[key], chosen, state.app === "1");
    if (state[key]) steps.push(step);
    chosen = step.stacks;
    return step;
  };
  ZOOM_KEYS.filter((key) => !axis.includes(key)).forEach(take);
  const searched = chosen;
  const rows = axis.map(take);
  // Under a row from which nothing is chosen, such as all threads, the zoom is at no one frame.
  const gap = rows.findIndex(({ names }) => !names.length);
  const narrowing = gap < 0 ? [] : rows.slice(gap).filter(({ names }) => names.length);
  return {
    steps,
    chosen,
    searched,
    narrowing: narrowing.map(({ key }) => key),
    drawn: narrowing.length ? chosen : searched,
    path: rows.slice(0, gap < 0 ? undefined : gap).flatMap(({ names }) => names),
  };
}

/** @param {State} state @param {Timeline | null} timeline */
function viewOf(state, timeline) {
  const asked = data.profiles.find((profile) => Object.entries(stateOf(profile)).every(([k, v]) => state[k] === v));
  const profile = asked ?? data.profiles[0];
  const isBounded = !!(state.from || state.to);
  const [from, to] = [state.from ? Date.parse(state.from) : -Infinity, state.to ? Date.parse(state.to) : Infinity];
  const period = isBounded ? (timeline?.periodOf(from, to) ?? null) : null;
  const slots = period && !profile.isSnapshot ? period : { from: -Infinity, to: Infinity };
  const isTable = state.view === "methods";
  const group = state.group === "pool" || state.group === "thread" ? state.group : "";
  const layout = stages.layout(state.view === "reversed", group);
  const byThread = !!(group || state.pool || state.thread);
  const stacks = stages.stacks(profile, slots.from, slots.to, byThread, state.app === "1");
  const axis = axisOf(layout, stacks);
  const zoom = applyZoom(state, stacks, axis);
  const names = stages.names(state.q);
  const methods = stages.methods(zoom.chosen);
  const rows = isTable ? stages.rows(methods, names, state.sort, profile) : [];
  const named = nameIds.get(state.method);
  const matches = stages.matches(zoom.searched, isTable ? NO_NAMES : names, layout);

  const notes = [];
  if (!asked && state.type) notes.push(`This page has no profile “${state.type}”.`);
  if (isBounded && !period) notes.push("The period in the address is not on this page.");
  if (isTable && state.method && !methods.some(({ name }) => name === named)) {
    notes.push(`${state.method} has no samples here.`);
  }
  return {
    ...{ profile, period, isTable, layout, stacks, axis, names, methods, rows, matches, notes },
    ...zoom,
    whole: sumOf(stacks),
    root: stages.root(zoom.drawn, layout),
    method: /** @type {Method | undefined} */ (methods.find(({ name }) => name === named) ?? rows[0]),
    /** From 0, or -1 if no match is the current one. */
    match: /^\d+$/.test(state.match) && Number(state.match) <= matches.list.length ? Number(state.match) - 1 : -1,
  };
}
