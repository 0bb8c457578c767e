// The chip from above: how busy each core, DRAM bank and link was over the whole run.

const PITCH = { x: Math.max(420 / run.nocSize[0], 26), y: 25 };
const NODE = { width: 0.7 * PITCH.x, height: 16 };

class ChipMap {
  #cores;

  constructor() {
    const [width, height] = run.nocSize;
    const routers = Array.from({ length: width * height }, (_, node) => {
      const [cx, cy] = this.#centre([node % width, Math.floor(node / width)]);
      return shape("circle", { class: "router", cx, cy, r: 1.5 });
    });
    const busiest = run.links.reduce((most, link) => Math.max(most, link.busy), 1);
    const stuck = new Set(run.hung.map((event) => events.core[event]));
    this.#cores = run.cores.map((core, index) => this.#core(core, index, stuck.has(index)));
    byId("chip").append(
      shape(
        "svg",
        {
          viewBox: `0 0 ${width * PITCH.x} ${height * PITCH.y}`,
          role: "group",
          "aria-label": "Cores, DRAM banks and links",
        },
        routers,
        run.links.flatMap((link) => this.#link(link, busiest)),
        run.banks.map((bank, index) => this.#bank(bank, index)),
        this.#cores,
      ),
      element(
        "p",
        { class: "muted" },
        `% busy of cores (boxes: click one), DRAM banks (pills) and links (thickest: ${percent(busiest / run.cycles)})`,
      ),
    );
  }

  draw() {
    this.#cores.forEach((node, index) => node.classList.toggle("open", index === state.core.index));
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
      shape("text", { x, y }, `${mark}${Math.round(100 * load)}`),
    );
  }

  #core(core, index, stuck) {
    const busiest = THREADS.reduce((a, b) => (core.busy[b.key] > core.busy[a.key] ? b : a));
    const load = core.busy[busiest.key] / run.cycles;
    const remark = stuck ? "; it hangs" : core.detail ? "" : "; its events are left out of this page";
    const title = `Core ${coreName(index)}: its busiest thread (${busiest.key}) works ${percent(load)} of the run${remark}`;
    const attributes = core.detail
      ? { class: stuck ? "core hung" : "core", role: "button", ...pressable(() => openCore(index)) }
      : { class: "core absent" };
    return this.#node(core.node, attributes, load, 1, title, stuck ? "!" : "");
  }

  #bank({ node, busy, bytes }, index) {
    const title = `DRAM bank ${index}: ${percent(busy / run.cycles)} busy, ${plural(bytes, "byte")}`;
    return this.#node(node, { class: "bank" }, busy / run.cycles, NODE.height / 2, title);
  }

  /** The two NoCs run side by side. Each is a torus, so a link off one edge comes back at the other. */
  #link({ noc, source, target, busy }, busiest) {
    const [direction, aside] = noc ? [-1, 2] : [1, -2];
    const half = [0, 1].map((axis) => (source[axis] === target[axis] ? 0 : direction / 2));
    const title = `NoC ${noc}, ${source} to ${target}: ${percent(busy / run.cycles)} busy`;
    return [
      [source, 1],
      [target, -1],
    ].map(([node, sign]) => {
      const [x1, y1] = this.#centre(node).map((at) => at + aside);
      const [x2, y2] = [x1 + sign * half[0] * PITCH.x, y1 + sign * half[1] * PITCH.y];
      const weight = {
        "stroke-width": 0.4 + (3.6 * busy) / busiest,
        opacity: 0.35 + (0.65 * busy) / busiest,
      };
      return shape("line", { x1, y1, x2, y2, ...weight }, shape("title", {}, title));
    });
  }
}
