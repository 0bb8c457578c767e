// The chip from above: how busy each core, DRAM bank and link was over the whole run.

const PITCH = { x: Math.max(420 / run.nocSize[0], 26), y: 25 };
const NODE = { width: 0.7 * PITCH.x, height: 16 };
const AXIS = 16;
const NAMED_LINKS = 3;

const nodeName = ([x, y]) => `(${x}, ${y})`;
const linkName = ({ noc, source, target }) => `NoC ${noc} ${nodeName(source)} → ${nodeName(target)}`;

class ChipMap {
  #cores;
  #links = run.links.toSorted((a, b) => b.busy - a.busy);

  constructor() {
    const [width, height] = run.nocSize;
    const routers = Array.from({ length: width * height }, (_, node) => {
      const [cx, cy] = this.#centre([node % width, Math.floor(node / width)]);
      return shape("circle", { class: "router", cx, cy, r: 1.5 });
    });
    const stuck = new Set(run.hung.map((event) => events.core[event]));
    this.#cores = run.cores.map((core, index) => this.#core(core, index, stuck.has(index)));
    const key = "% of the run: cores (boxes) running; DRAM banks (pills) and links busy.";
    byId("chip").append(
      ...this.#inWords(),
      shape(
        "svg",
        {
          viewBox: `${-AXIS} ${-AXIS} ${width * PITCH.x + AXIS} ${height * PITCH.y + AXIS}`,
          role: "group",
          "aria-label": "Cores, DRAM banks and links",
        },
        this.#axes(width, height),
        routers,
        this.#links.toReversed().flatMap((link) => this.#link(link)),
        run.banks.map((bank, index) => this.#bank(bank, index)),
        this.#cores,
      ),
      element("p", { class: "muted" }, key),
      this.#everyFigure(),
    );
  }

  draw() {
    this.#cores.forEach((node, index) => node.classList.toggle("open", index === state.core.index));
  }

  #inWords() {
    const coreLink = (index) => {
      const name = `${nodeName(run.cores[index].node)}, the program's core ${coreName(index)}`;
      return run.cores[index].detail ? linkButton(name, () => openCore(index)) : name;
    };
    const cycles = plural(run.cores[run.slowestCore].active, "cycle");
    const named = this.#links
      .slice(0, NAMED_LINKS)
      .flatMap((link, rank) => [
        rank && "; ",
        element("span", { class: "whole" }, `${linkName(link)} ${shareOfRun(link.busy)}`),
      ]);
    const lines = [
      ["Places are (x, y) in NoC 0's coordinates, as on the axes."],
      [
        element("b", {}, "Slowest core: "),
        coreLink(run.slowestCore),
        `: ${cycles}, ${percent(run.imbalance)} over the mean.`,
      ],
      run.lastCore === run.slowestCore ? [] : [element("b", {}, "Last to end: "), coreLink(run.lastCore)],
      named.length ? [element("b", {}, "Busiest links: "), ...named] : [],
    ];
    return lines.filter((parts) => parts.length).map((parts) => element("p", {}, parts));
  }

  #everyFigure() {
    const busy = (cycles) => [number(cycles), shareOfRun(cycles)];
    const cores = run.cores.map((core, index) => [
      `${nodeName(core.node)}, core ${coreName(index)}`,
      ...busy(core.active),
    ]);
    const banks = run.banks.map((bank, index) => [
      `${nodeName(bank.node)}, bank ${index}`,
      ...busy(bank.busy),
    ]);
    return element(
      "details",
      {},
      element("summary", {}, "Every link, bank and core"),
      table(
        ["Link", "busy cycles", "share"],
        this.#links.map((link) => [linkName(link), ...busy(link.busy)]),
      ),
      table(["DRAM", "busy cycles", "share"], banks),
      table(["Core", "cycles run", "share"], cores),
    );
  }

  #axes(width, height) {
    const label = (x, y, at) => shape("text", { class: "axis", x, y }, `${at}`);
    return [
      ...Array.from({ length: width }, (_, x) => label(this.#centre([x, 0])[0], -AXIS / 2, x)),
      ...Array.from({ length: height }, (_, y) => label(-AXIS / 2, this.#centre([0, y])[1], y)),
    ];
  }

  #centre([x, y]) {
    return [(x + 0.5) * PITCH.x, (y + 0.5) * PITCH.y];
  }

  #node(place, attributes, load, rounding, title, mark = "") {
    const [x, y] = this.#centre(place);
    return shape(
      "g",
      { ...attributes, "--load": load },
      shape("title", {}, title),
      shape("rect", { x: x - NODE.width / 2, y: y - NODE.height / 2, ...NODE, rx: rounding }),
      shape("text", { x, y }, `${mark}${hundredths(load)}`),
    );
  }

  #core(core, index, stuck) {
    const busiest = THREADS.reduce((a, b) => (core.busy[b.key] > core.busy[a.key] ? b : a));
    const remark = stuck ? "; it hangs" : core.detail ? "" : "; its events are left out of this page";
    const works = `its busiest thread (${busiest.key}) works ${shareOfRun(core.busy[busiest.key])} of the run`;
    const title = `Core ${coreName(index)} at ${nodeName(core.node)} runs for ${plural(core.active, "cycle")}; ${works}${remark}`;
    const attributes = core.detail
      ? { class: stuck ? "core hung" : "core", role: "button", ...pressable(() => openCore(index)) }
      : { class: "core absent" };
    return this.#node(core.node, attributes, core.active / run.cycles, 1, title, stuck ? "!" : "");
  }

  #bank({ node, busy, bytes }, index) {
    const title = `DRAM bank ${index}: ${shareOfRun(busy)} busy, ${plural(bytes, "byte")}`;
    return this.#node(node, { class: "bank" }, busy / run.cycles, NODE.height / 2, title);
  }

  /** The two NoCs run side by side. Each is a torus, so a link off one edge comes back at the other. */
  #link(link) {
    const [{ noc, source, target, busy }, busiest] = [link, Math.max(this.#links[0].busy, 1)];
    const [direction, aside] = noc ? [-1, 2] : [1, -2];
    const half = [0, 1].map((axis) => (source[axis] === target[axis] ? 0 : direction / 2));
    const title = `${linkName(link)}: ${shareOfRun(busy)} busy`;
    return [
      [source, 1],
      [target, -1],
    ].map(([node, sign]) => {
      const [x1, y1] = this.#centre(node).map((at) => at + aside);
      const [x2, y2] = [x1 + sign * half[0] * PITCH.x, y1 + sign * half[1] * PITCH.y];
      const weight = {
        class: this.#links.indexOf(link) < NAMED_LINKS ? "busiest" : "",
        "stroke-width": 0.4 + (3.6 * busy) / busiest,
        opacity: 0.35 + (0.65 * busy) / busiest,
      };
      return shape("line", { x1, y1, x2, y2, ...weight }, shape("title", {}, title));
    });
  }
}
