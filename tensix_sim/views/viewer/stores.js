// The boxes of the diagram that hold tiles: tensors, buffers, Src and Dst, for one core in one launch.

const MOST_CELLS = 256;
const LONGEST_LABEL = 5;
// Width, height and lettering in pixels. A page is never too small for its name: its ring scrolls instead.
const CELL_SIZES = Array.from({ length: 46 }, (_, step) => 28 + 2 * Math.floor(step ** 1.15))
  .reverse()
  .map((width) => [width, Math.round(0.8 * width) - 6, clamp(0.32 * width, 10, 18)]);
const MOST_ROWS = 12;
const BUFFER_COLUMNS = 52; // the input and the output buffers share this many parts of the width
const OWNERS = { free: "free", filling: "math has it", ready: "packer has it" };

/** A long label keeps its end, where neighbouring tiles differ. */
const shortened = (label) => (label.length > LONGEST_LABEL ? `…${label.slice(1 - LONGEST_LABEL)}` : label);

class StoreBoxes {
  #rings = new Map(); // by store: its cells, and the caption of each group of them
  #tensors = new Map(); // by side and tensor

  constructor(core, index) {
    const [launch, stores] = [run.launches[index], core.stores[index]];
    const box = (name) => byId(`store-${name}`).lastElementChild;
    const inRole = (role) => stores.buffers.filter((_, buffer) => launch.roles[buffer] === role);
    byId("stores").classList.toggle("looped", launch.roles.includes("loop"));
    this.#shareWidth(inRole("in"), inRole("out"));
    for (const role of ["in", "out", "loop"]) {
      box(role).replaceChildren(...inRole(role).flatMap((store) => this.#ring(store)));
    }
    box("src").replaceChildren(...[stores.srcA, stores.srcB].flatMap((src) => this.#ring(src, true)));
    box("dst").replaceChildren(...this.#ring(stores.dst, true, launch.dst_slots));
    for (const side of ["from", "to"]) box(side).replaceChildren(...this.#tensorList(core, index, side));
    this.draw(state.time);
    for (const role of ["in", "out", "loop"]) this.#fitCells(box(role));
  }

  cell(store, page) {
    return this.#rings.get(store).cells[page % store.pages];
  }

  tensor(side, index) {
    return this.#tensors.get(side + index)?.node;
  }

  draw(time) {
    for (const [store, ring] of this.#rings) this.#drawRing(store, ring, time);
    for (const { tally, verb, arrivals } of this.#tensors.values()) {
      setText(tally, `${number(firstOver(arrivals, time))} ${verb}`);
    }
  }

  /** Scroll each ring to the last of `touched` that is in it, or else to its front, whenever that changes. */
  follow(touched) {
    for (const ring of this.#rings.values()) {
      const cell = touched.findLast((node) => ring.cells.includes(node)) ?? ring.front;
      if (!cell || cell === ring.followed) continue;
      ring.followed = cell;
      const frame = cell.parentElement;
      const lowest = cell.offsetTop + cell.offsetHeight - frame.clientHeight;
      if (frame.scrollTop < lowest || frame.scrollTop > cell.offsetTop) frame.scrollTop = cell.offsetTop;
    }
  }

  #shareWidth(inputs, outputs) {
    const need = (stores) => Math.sqrt(stores.reduce((sum, { pages }) => sum + pages + 4, 0));
    const share = clamp(need(inputs) / (need(inputs) + need(outputs)) || 0.5, 0.36, 0.66);
    byId("stores").style.setProperty("--in", `${BUFFER_COLUMNS * share}fr`);
    byId("stores").style.setProperty("--out", `${BUFFER_COLUMNS * (1 - share)}fr`);
  }

  #tensorList(core, index, side) {
    const { ends, tensors } = run.launches[index];
    const inDram = ends[side].every((tensor) => tensors[tensor]?.memory.startsWith("dram"));
    byId(`store-${side}`).firstElementChild.textContent = inDram ? "DRAM" : "NoC";
    const [kind, verb] = side === "from" ? ["Read", "read"] : ["Write", "sent"];
    return ends[side].map((place) => {
      const [tensor, tally] = [tensors[place], element("small")];
      const memory = !inDram && tensor?.memory.startsWith("dram") ? "in DRAM" : "in L1";
      const about = tensor ? [plural(tensor.tiles, "tile"), ...(inDram ? [] : [memory])] : [];
      const title = tensor
        ? `${tensor.name}: ${tensor.shape.join(" × ")}, ${tensor.format}, in ${tensor.memory}`
        : "Another core's L1, or an address that is in no tensor";
      const lines = [
        element("b", {}, tensor?.name ?? "others"),
        ...about.map((text) => element("small", {}, text)),
      ];
      const node = element("p", { class: "tensor", title }, lines, tally);
      this.#tensors.set(side + place, { node, tally, verb, arrivals: core.arrivals(index, kind, place) });
      return node;
    });
  }

  /** A store's cells: in one group, or for Dst in a group for each section. */
  #ring(store, register = false, section = 0) {
    const cells = Array.from({ length: Math.min(store.pages, MOST_CELLS) }, (_, page) =>
      element("button", { class: "cell", onclick: () => tileDialog.show(store, page) }),
    );
    const groups = [];
    for (let first = 0; first < cells.length; first += section || cells.length) {
      const name = section ? `section ${first / section}` : store.name;
      const caption = element("small");
      const heading = element("p", {}, element("b", {}, name), " ", caption);
      const own = element("div", { class: "cells" }, cells.slice(first, first + (section || cells.length)));
      groups.push({
        first,
        caption,
        node: element("div", { class: "ring", "--least": Math.min(store.pages, 4) }, heading, own),
      });
    }
    this.#rings.set(store, { cells, groups, section, register });
    return groups.map((group) => group.node);
  }

  /** The largest cells that all fit, or else the smallest, with as many rows of each ring as do. */
  #fitCells(box) {
    const fewerRows = Array.from({ length: MOST_ROWS }, (_, less) => [
      ...CELL_SIZES.at(-1),
      MOST_ROWS - less,
    ]);
    for (const [width, height, label, rows = MOST_CELLS] of [...CELL_SIZES, ...fewerRows]) {
      const sizes = { "--width": `${width}px`, "--height": `${height}px`, "--label": `${label}px` };
      filled(box, { ...sizes, "--rows": rows }, []);
      if (box.scrollHeight <= box.clientHeight && width <= box.clientWidth) break;
    }
  }

  #drawRing(store, ring, time) {
    const { cells, groups, section, register } = ring;
    const counts = store.countsAt(time);
    ring.front = cells[counts.popped % store.pages];
    cells.forEach((node, page) => {
      const { state: held, tile } = store.cell(page, time, counts);
      const className = `cell ${held} ${tile ? "holding" : register ? "unused" : ""}`;
      const title = `${store.name}[${page}]: ${held}${tile ? `, ${tile.label}` : ""}`;
      if (node.title === title) return;
      Object.assign(node, { className, title, disabled: !tile, textContent: shortened(tile?.label ?? "") });
    });
    const full = clamp(counts.pushed - counts.popped, 0, store.pages);
    const cut = store.pages > cells.length ? ` (${cells.length} drawn)` : "";
    // Padding with figure spaces keeps the layout still as the count changes.
    const count = `${String(full).padStart(String(store.pages).length, "\u2007")}/${store.pages}${cut}`;
    for (const { first, caption } of groups) {
      setText(caption, section ? OWNERS[store.cell(first, time, counts).state] : register ? "" : count);
    }
  }
}
