// The table of methods, beside the callers and callees of the chosen one.

const ROWS_AT_ONCE = 100;

/**
 * @typedef {object} Column
 * @property {string} key in the address
 * @property {string} heading
 * @property {"self" | "total"} [part]
 */

/** The first is the usual order. @type {Column[]} */
const COLUMNS = [
  { key: "self", heading: data.diff ? "Change in self" : "Self", part: "self" },
  { key: "total", heading: data.diff ? "Change in total" : "Total", part: "total" },
  { key: "name", heading: "Method" },
];

/** Return: the column, and whether a minus before its key turns the order round. @param {string} sort */
function parseSort(sort) {
  const column = COLUMNS.find(({ key }) => key === sort.replace(/^-/, ""));
  return { column: column ?? COLUMNS[0], turned: !!column && sort.startsWith("-") };
}

/** In a diff, the change. @param {Profile} profile @param {Amount} amount */
function numberOf(profile, amount) {
  const [before, after] = sidesOf(profile, amount);
  return data.diff ? after - before : amount.value;
}

/** @param {Method[]} methods @param {boolean[]} names that match @param {string} sort @param {Profile} profile */
function sortMethods(methods, names, sort, profile) {
  const { column, turned } = parseSort(sort);
  const { part } = column;
  const rows = methods.filter(({ name }) => !names.length || names[name]);
  rows.sort((a, b) => (data.names[a.name] < data.names[b.name] ? -1 : 1));
  if (part) rows.sort((a, b) => b.total.value - a.total.value);
  if (part) rows.sort((a, b) => numberOf(profile, b[part]) - numberOf(profile, a[part]));
  return turned ? rows.reverse() : rows;
}

/** The class and the method come first, so that it is the package that a narrow column cuts off. */
function appendName(/** @type {Element} */ parent, /** @type {number} */ id) {
  const name = data.names[id];
  const short = withoutPackage(name);
  const cell = append(parent, "span", "", "method");
  cell.title = name;
  append(cell, applicationNames.has(id) ? "b" : "span", short);
  if (short !== name) append(cell, "small", ` ${name.slice(0, -short.length - 1)}`);
}

class Table {
  /** @param {(changes: State, gesture?: string) => void} go @param {() => void} showInGraph */
  constructor(go, showInGraph) {
    this.go = go;
    this.box = element("rows");
    this.body = element("body");
    /** @type {Method[]} */
    this.rows = [];
    /** Of the chosen row, or -1. */
    this.index = -1;
    this.profile = data.profiles[0];
    this.whole = 0;
    this.sort = "";
    this.headings = COLUMNS.map((column) => {
      const heading = append(element("headings"), "th", "", column.part ? "amount" : "");
      append(heading, "button", column.heading).onclick = () => this.sortBy(column);
      return heading;
    });

    this.box.onscroll = () => {
      const { scrollTop, clientHeight, scrollHeight } = this.box;
      if (scrollTop + 2 * clientHeight > scrollHeight) this.extend(this.body.childElementCount);
    };
    this.body.ondblclick = element("locate").onclick = showInGraph;
    this.box.onkeydown = (event) => {
      /** @param {number} distance */
      const move = (distance) => () => this.choose(clamp(this.index + distance, 0, this.rows.length - 1), "rows");
      onKey(event, {
        ArrowUp: move(-1),
        ArrowDown: move(1),
        PageUp: move(-10),
        PageDown: move(10),
        Home: move(-Infinity),
        End: move(Infinity),
        ArrowRight: () => this.links()[0]?.focus(),
        ...(event.target === this.box && { Enter: showInGraph }),
      });
    };
    element("neighbours").onkeydown = (event) => {
      const links = this.links();
      const at = links.findIndex((link) => link === event.target);
      onKey(event, {
        ArrowUp: () => links[at - 1]?.focus(),
        ArrowDown: () => links[at + 1]?.focus(),
        ArrowLeft: () => this.box.focus(),
      });
    };
  }

  links() {
    return /** @type {HTMLElement[]} */ ([...element("neighbours").querySelectorAll("li button:enabled")]);
  }

  /** @param {Column} column */
  sortBy(column) {
    const now = parseSort(this.sort);
    this.go({ sort: now.column === column && !now.turned ? `-${column.key}` : column.key, method: "" }, "sort");
  }

  sortByNext() {
    this.sortBy(COLUMNS[(COLUMNS.indexOf(parseSort(this.sort).column) + 1) % COLUMNS.length]);
  }

  /** @param {number} index */
  choose(index, gesture = "") {
    if (this.rows[index]) this.go({ method: data.names[this.rows[index].name] }, gesture);
  }

  /** @param {View} view @param {string} sort */
  show({ profile, whole, rows, method, chosen }, sort) {
    Object.assign(this, { profile, whole: whole.value, sort });
    const { column, turned } = parseSort(sort);
    this.headings.forEach((heading, i) => {
      heading.ariaSort = COLUMNS[i] !== column ? null : turned === !column.part ? "descending" : "ascending";
    });
    if (rows !== this.rows) this.body.replaceChildren();
    this.rows = rows;
    this.index = method ? rows.indexOf(method) : -1;
    this.extend(this.index);
    this.body.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const row = this.body.children[this.index];
    row?.setAttribute("aria-selected", "true");
    row?.scrollIntoView({ block: "nearest" });
    this.box.setAttribute("aria-activedescendant", row?.id ?? "");

    element("neighbours").hidden = !method;
    if (!method) return;
    element("chosen").replaceChildren();
    appendName(element("chosen"), method.name);
    const hadFocus = this.links().some((link) => link === document.activeElement);
    this.showNeighbours(element("callers"), tallyNeighbours(chosen, method.name, -1));
    this.showNeighbours(element("callees"), tallyNeighbours(chosen, method.name, 1));
    if (hadFocus) (this.links()[0] ?? this.box).focus();
  }

  /** Makes the rows up to some way past this one. @param {number} index */
  extend(index) {
    for (let i = this.body.childElementCount; i < Math.min(index + ROWS_AT_ONCE, this.rows.length); i++) {
      const row = append(this.body, "tr");
      row.id = `row${i}`;
      row.onclick = () => this.choose(i);
      for (const { part } of COLUMNS) {
        if (part) this.appendAmount(append(row, "td"), this.rows[i][part]);
        else appendName(append(row, "td"), this.rows[i].name);
      }
    }
  }

  /** @param {Element} parent @param {Amount} amount */
  appendAmount(parent, amount) {
    const number = numberOf(this.profile, amount);
    const [before, after] = sidesOf(this.profile, amount);
    const share = Math.abs(number) / (this.whole || 1);
    const cell = append(parent, "span", "", `bar ${!data.diff ? "" : number < 0 ? "less" : "more"}`);
    cell.style.setProperty("--share", percent(Math.min(share, 1)));
    if (!number) return;
    append(cell, "span", (!data.diff ? "" : number < 0 ? "-" : "+") + formatShown(this.profile, Math.abs(number)));
    append(cell, "small", data.diff ? formatChange(before, after) : percent(share));
  }

  /** @param {HTMLElement} list @param {Neighbour[]} neighbours */
  showNeighbours(list, neighbours) {
    list.replaceChildren();
    for (const neighbour of neighbours) {
      const link = append(append(list, "li"), "button");
      this.appendAmount(link, neighbour);
      appendName(link, neighbour.name);
      link.disabled = neighbour.isClass;
      link.onclick = () => this.go({ method: data.names[neighbour.name] });
    }
  }
}
