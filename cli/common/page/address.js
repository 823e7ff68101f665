// All that the page shows is in its address, so that Back, a reload and a link give the same view.

/** docs/commands.md says what each means. They come from anyone, so each is checked where it is used. */
const ADDRESS_KEYS = /** @type {const} */ ([
  ...["type", "side", "from", "to", "view", "group", "app", "sort", "method", "q", "match"],
  ...["pool", "thread", "under", "class", "ending"],
]);

/** @typedef {Record<string, string>} State By ADDRESS_KEYS; "" for a default. */

/** Browsers ignore or refuse more than some 200 changes of the address in ten seconds, as from a key held down. */
const WRITES_AT_ONCE = 60;
const WRITE_EVERY_MS = 100;

class Address {
  /** @param {() => void} changed */
  constructor(changed) {
    this.changed = changed;
    this.state = Address.parse(location.hash);
    /** What made the latest entry of the history, if more of the same should go into it. */
    this.gesture = "";
    this.allowance = WRITES_AT_ONCE;
    this.lastWrite = 0;
    this.timer = 0;
    /** Whether the next write makes an entry. */
    this.isNew = false;
    addEventListener("popstate", () => {
      clearTimeout(this.timer);
      this.isNew = false;
      this.gesture = "";
      this.state = Address.parse(location.hash);
      changed();
    });
  }

  /** @param {string} fragment @returns {State} */
  static parse(fragment) {
    const given = new URLSearchParams(fragment.slice(1));
    return Object.fromEntries(ADDRESS_KEYS.map((key) => [key, given.get(key) ?? ""]));
  }

  /** @param {State} state */
  static format(state) {
    const given = new URLSearchParams(ADDRESS_KEYS.flatMap((key) => (state[key] ? [[key, state[key]]] : [])));
    return `#${String(given).replace(/%(3A|24|7E)/g, decodeURIComponent)}`;
  }

  /**
   * Changes in a row that name one gesture, such as typing, are a single step of Back.
   * @param {State} changes
   */
  go(changes, gesture = "") {
    const state = { ...this.state, ...changes };
    if (Address.format(state) === Address.format(this.state)) return;
    this.state = state;
    this.isNew ||= !gesture || gesture !== this.gesture;
    this.gesture = gesture;
    this.write();
    this.changed();
  }

  write() {
    const now = performance.now();
    clearTimeout(this.timer);
    this.allowance = Math.min(WRITES_AT_ONCE, this.allowance + (now - this.lastWrite) / WRITE_EVERY_MS);
    this.lastWrite = now;
    if (this.allowance < 1) {
      this.timer = setTimeout(() => this.write(), WRITE_EVERY_MS);
      return;
    }
    this.allowance--;
    try {
      history[this.isNew ? "pushState" : "replaceState"](null, "", Address.format(this.state));
    } catch {
      // In a sandboxed frame, the page works without its address.
    }
    this.isNew = false;
  }
}
