// What `ringprof explain` finds in the page's period. Each finding is a link to the view that shows it.

class Findings {
  /** @param {Timeline | null} timeline */
  constructor(timeline) {
    const box = /** @type {HTMLDetailsElement} */ (element("explained"));
    this.links = data.findings.map((finding, index) => {
      const link = append(append(element("findings"), "li"), "a");
      link.href = Address.format(Findings.stateOf(finding, timeline));
      append(link, "b", `${index + 1}. ${finding.title}: `);
      link.append(finding.text);
      if (!finding.text.includes(withoutPackage(finding.method))) append(link, "small", ` · ${finding.method}`);
      return link;
    });
    /** Two findings can have one view, so the address alone does not say which was followed. */
    this.followed = -1;
    this.links.forEach((link, index) => (link.onclick = () => void (this.followed = index)));
    box.hidden = !this.links.length;
    box.open = innerHeight >= HEIGHT_FOR_ALL_TRACKS;
    element("verdict").textContent = `Findings of ringprof explain: ${data.findings.map(({ title }) => title).join(", ")}`;
  }

  /** @param {Finding} finding @param {Timeline | null} timeline @returns {State} */
  static stateOf({ type, method, from, to }, timeline) {
    const period = timeline?.periodOf(from, to || Infinity);
    const isPart = timeline && period && period.to - period.from + 1 < timeline.times.slots;
    return {
      type,
      ...(isPart && { from: timeline.timeOf(period.from), to: timeline.timeOf(period.to + 1) }),
      ...(method && { q: `^${method}$`, match: "1", under: method }),
    };
  }

  followNext() {
    this.links[(this.followed + 1) % this.links.length]?.click();
  }

  /** @param {State} state */
  show(state) {
    for (const link of this.links) link.ariaCurrent = link.getAttribute("href") === Address.format(state) ? "true" : null;
  }
}
