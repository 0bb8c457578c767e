// The core: five units above the places that hold tiles, and the tiles that are on their way between them.

const MOST_CELLS = 256;
const CELL_SIZES = 7; // the style sheet's `data-size` values, from the largest down
const FLIGHT = 0.2; // the share of an instruction's time that its tile takes to arrive, and to leave
const OPERAND_PITCH = 34;
const LONGEST_LABEL = 5;
const BOXES = ["from", "in", "src", "dst", "out", "to"];

const threadBadge = (thread, waiting) =>
  element(
    "span",
    { class: waiting ? "badge waiting" : "badge", title: THREADS[thread].name },
    THREADS[thread].letter,
  );

/** A long label keeps its end, where neighbouring tiles differ. */
const shortened = (label) => (label.length > LONGEST_LABEL ? `…${label.slice(1 - LONGEST_LABEL)}` : label);

class Diagram {
  #rings = new Map(); // by store: its cells, and the caption of each group of them
  #tensors = new Map(); // by box and tensor
  #arrows = [];
  #docks = [];
  #built = {};

  constructor() {
    this.units = THREADS.map(({ name, job }, thread) =>
      element(
        "button",
        { class: "unit", onclick: () => selectMarked(thread) },
        element("span", { class: "name" }, threadBadge(thread), name, element("small", {}, job)),
        element("span", { class: "doing" }),
        element("span", { class: "where" }),
      ),
    );
    byId("units").append(...this.units);
    byId("values-hint").hidden = !run.tiles.length;
    new ResizeObserver(() => {
      this.#built = {};
      update();
    }).observe(byId("diagram"));
  }

  draw() {
    const { core, time } = state;
    const launch = launchAt(time);
    if (this.#built.core !== core || this.#built.launch !== launch) this.#build(core, launch);
    for (const [store, ring] of this.#rings) this.#drawRing(store, ring, time);
    for (const node of byId("diagram").querySelectorAll(".touched, .live")) {
      node.classList.remove("touched", "live");
    }
    const current = THREADS.map((_, thread) => core.eventAt(thread, time));
    current.forEach((event, thread) => this.#drawUnit(this.units[thread], event, core.threads[thread]));
    const moving = current.filter((event) => event !== NONE && !isStall(event));
    byId("flying").replaceChildren(...moving.flatMap((event) => this.#drawMove(event, core.stores[launch])));
  }

  #build(core, index) {
    const [launch, stores] = [run.launches[index], core.stores[index]];
    const box = (name) => byId(`store-${name}`).lastElementChild;
    this.#built = { core, launch: index };
    this.#rings.clear();
    this.#tensors.clear();
    const of = run.launches.length > 1 ? `, launch ${index + 1} of ${run.launches.length}` : "";
    byId("core-title").textContent = `Inside core ${coreName(core.index)}${of}`;
    byId("stores").classList.toggle("looped", launch.roles.includes("loop"));
    for (const role of ["in", "out", "loop"]) {
      const own = stores.buffers.filter((_, buffer) => launch.roles[buffer] === role);
      box(role).replaceChildren(...own.flatMap((store) => this.#ring(store)));
    }
    box("src").replaceChildren(...this.#ring(stores.srcA), ...this.#ring(stores.srcB));
    box("dst").replaceChildren(...this.#ring(stores.dst, launch.dst_slots));
    for (const side of ["from", "to"]) box(side).replaceChildren(...this.#tensorList(launch, side));
    for (const name of ["in", "src", "dst", "out", "loop"]) this.#fitCells(box(name));
    this.#drawArrows(launch.roles.includes("loop"));
  }

  #tensorList(launch, side) {
    const listed = launch.ends[side].map((index) => [index, launch.tensors[index]]);
    const inDram = listed.every(([, tensor]) => tensor.memory === "dram");
    byId(`store-${side}`).firstElementChild.textContent = inDram ? "DRAM" : "Tensors";
    return listed.map(([index, { name, tiles, shape: size, format, memory }]) => {
      const title = `${name}: ${size.join(" × ")}, ${format}, in ${memory}`;
      const about = element("small", {}, plural(tiles, "tile"));
      const node = element("p", { class: "tensor", title }, element("b", {}, name), about);
      this.#tensors.set(side + index, node);
      return node;
    });
  }

  /** A store's cells: in one group, or for Dst in a group for each section. */
  #ring(store, section = 0) {
    const cells = Array.from({ length: Math.min(store.pages, MOST_CELLS) }, (_, page) =>
      element("button", { class: "cell", onclick: () => showTile(store, page) }),
    );
    const groups = [];
    for (let first = 0; first < cells.length; first += section || cells.length) {
      const name = section ? `section ${first / section}` : store.name;
      const caption = element("small");
      const heading = element("p", {}, element("b", {}, name), " ", caption);
      const own = element(
        "div",
        { class: "cells" },
        cells.slice(first, section ? first + section : undefined),
      );
      groups.push({ first, caption, node: element("div", { class: "ring" }, heading, own) });
    }
    const register = !state.core.stores[this.#built.launch].buffers.includes(store);
    this.#rings.set(store, { cells, groups, section, register });
    this.#drawRing(store, this.#rings.get(store), state.time);
    return groups.map((group) => group.node);
  }

  #fitCells(box) {
    for (let size = 0; size < CELL_SIZES; size++) {
      box.dataset.size = size;
      if (box.scrollHeight <= box.clientHeight) break;
    }
  }

  #drawRing(store, { cells, groups, section, register }, time) {
    const counts = store.countsAt(time);
    cells.forEach((node, page) => {
      const { state: held, tile } = store.cell(page, time, counts);
      const className = `cell ${held} ${tile ? "holding" : register ? "unused" : ""}`;
      const title = `${store.name}[${page}]: ${held}${tile ? `, ${tile.label}` : ""}`;
      if (node.title === title) return;
      Object.assign(node, { className, title, disabled: !tile, textContent: shortened(tile?.label ?? "") });
    });
    const full = clamp(counts.pushed - counts.popped, 0, store.pages);
    const cut = store.pages > cells.length ? ` (${cells.length} drawn)` : "";
    for (const { first, caption } of groups) {
      const owner = { free: "free", filling: "math has it", ready: "packer has it" }[
        store.cell(first, time, counts).state
      ];
      // Padding with figure spaces keeps the layout still as the count changes.
      const count = `${String(full).padStart(String(store.pages).length, "\u2007")}/${store.pages}${cut}`;
      setText(caption, section ? owner : register ? "" : count);
    }
  }

  #drawUnit(unit, event, thread) {
    const [, doing, where] = unit.children;
    const active = event !== NONE;
    unit.classList.toggle("waiting", active && isStall(event));
    unit.querySelector(".badge").classList.toggle("waiting", !active || isStall(event));
    unit.classList.toggle("hung", hung.has(event));
    unit.style.setProperty("--tone", active ? `var(--${activityOf(event).key})` : "");
    setText(doing, active ? inWords(event) : idleInWords(thread, state.time));
    setText(where, active ? `${lineName(instructionOf(event))} · ${instructionOf(event).call}` : "");
    unit.title = active ? `${inWords(event)}\n${instructionOf(event).text}` : "";
  }

  /** The elements that an event takes its tiles from, and the one that it puts a tile in. */
  #ends(event, { buffers, srcA, srcB, dst }) {
    const cell = (store, page) => store && this.#rings.get(store).cells[page % store.pages];
    const page = cell(buffers[events.buffer[event]], events.page[event]);
    const slot = cell(dst, events.slot[event]);
    const { pushed, popped } = srcA.countsAt(state.time);
    const operands = [srcA, srcB].filter((src) => src.cell(popped, state.time).tile);
    const routes = {
      Read: [[this.#tensors.get("from" + events.tensor[event]) ?? byId("store-from"), page]],
      StoreTile: [[page, page]],
      Unpack: [
        [page, cell(srcA, pushed)],
        [cell(buffers[events.buffer_b[event]], events.page_b[event]), cell(srcB, pushed)],
      ],
      Fpu: operands.map((src) => [cell(src, popped), slot]),
      Sfpu: [[slot, slot]],
      Pack: [[slot, page]],
      Write: [[page, this.#tensors.get("to" + events.tensor[event]) ?? byId("store-to")]],
    };
    return (routes[instructionOf(event).kind] ?? []).filter(([from, to]) => from && to);
  }

  /** A tile flies from where it was to just under its unit, stays there, and flies on to where it goes. */
  #drawMove(event, stores) {
    const thread = events.thread[event];
    const progress = progressOf(event, state.time);
    const arriving = progress < 0.5;
    const away = Math.max(1 - Math.min(progress, 1 - progress) / FLIGHT, 0);
    const routes = this.#ends(event, stores);
    return routes.map(([from, to], operand) => {
      for (const node of [from, to]) node.classList.add("touched");
      if (from !== to) for (const arrow of this.#arrows[thread]) arrow.classList.add("live");
      const combined = THREADS[thread].key !== "unpack" && !arriving;
      const label =
        from.classList.contains("holding") && !combined ? from.textContent : run.labels[events.label[event]];
      const [dock, end] = [this.#docks[thread], this.#box(arriving ? from : to)];
      const x = dock.x + (combined ? 0 : OPERAND_PITCH * (operand - (routes.length - 1) / 2));
      const tile = element("span", { class: "flying" }, shortened(label ?? "data"));
      tile.style.left = `${x + (end.x - x) * away}px`;
      tile.style.top = `${dock.y + (end.y - dock.y) * away}px`;
      return tile;
    });
  }

  #box(node) {
    const [frame, own] = [byId("diagram"), node].map((each) => each.getBoundingClientRect());
    const [left, top] = [own.left - frame.left, own.top - frame.top];
    const [right, bottom] = [left + own.width, top + own.height];
    return { left, top, right, bottom, x: (left + right) / 2, y: (top + bottom) / 2 };
  }

  #drawArrows(looped) {
    const arrow = (x, from, to) => {
      const back = to + (from > to ? 5 : -5);
      return shape("path", { d: `M${x} ${from}V${to}M${x - 4} ${back}L${x} ${to}L${x + 4} ${back}` });
    };
    const boxes = BOXES.map((name) => this.#box(byId(`store-${name}`)));
    const between = (a, b) => (Math.max(a.left, b.left) + Math.min(a.right, b.right)) / 2;
    this.#arrows = this.units.map((node, thread) => {
      const [unit, source, target] = [this.#box(node), boxes[thread], boxes[thread + 1]];
      const [up, down] = [between(unit, source), between(unit, target)];
      this.#docks[thread] = { x: (up + down) / 2, y: (unit.bottom + source.top) / 2 };
      return [arrow(up, source.top - 2, unit.bottom + 3), arrow(down, unit.bottom + 2, target.top - 3)];
    });
    const loop = this.#box(byId("store-loop"));
    const [leftGap, rightGap] = [1, 3].map((box) => (boxes[box].right + boxes[box + 1].left) / 2);
    const unitBottom = this.#box(this.units[0]).bottom;
    const detour = [
      arrow(leftGap, loop.top - 1, unitBottom + 3),
      arrow(rightGap, unitBottom + 2, loop.top - 2),
    ];
    byId("arrows").replaceChildren(...this.#arrows.flat(), ...(looped ? detour : []));
  }
}
