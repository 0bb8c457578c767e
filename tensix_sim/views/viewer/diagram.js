// The core: five units above the places that hold tiles, and the tiles that are on their way between them.

const FLIGHT = 0.2; // the share of an instruction's time that its tile takes to arrive, and to leave
const OPERAND_PITCH = 34;
const BOXES = ["from", "in", "src", "dst", "out", "to"];

const threadBadge = (thread, waiting) =>
  element(
    "span",
    { class: waiting ? "badge waiting" : "badge", title: THREADS[thread].name },
    THREADS[thread].letter,
  );

class Diagram {
  #stores;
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
    for (const node of byId("diagram").querySelectorAll(".touched, .live, .incoming")) {
      node.classList.remove("touched", "live", "incoming");
    }
    this.#stores.draw(time);
    const current = THREADS.map((_, thread) => core.eventAt(thread, time));
    current.forEach((event, thread) => this.#drawUnit(this.units[thread], event, core.threads[thread]));
    const working = current.filter((event) => event !== NONE && !isStall(event) && !isTransfer(event));
    const flights = THREADS.map((_, thread) =>
      core.inFlight(thread, time).filter((event) => instructionOf(event).launch === launch),
    );
    const routes = new Map(
      [...flights.flat(), ...working].map((event) => [event, this.#ends(event, core.stores[launch])]),
    );
    for (const [event, own] of routes) this.#markEnds(event, own);
    this.#stores.follow([...routes.values()].flat(2));
    byId("flying").replaceChildren(
      // Transfers that one barrier covers fly as their first.
      ...flights.flatMap(([first, ...rest]) => this.#drawMove(first, routes.get(first) ?? [], rest.length)),
      ...working.flatMap((event) => this.#drawMove(event, routes.get(event))),
    );
  }

  #build(core, launch) {
    this.#built = { core, launch };
    const of = run.launches.length > 1 ? `, launch ${launch + 1} of ${run.launches.length}` : "";
    byId("core-title").textContent = `Inside core ${coreName(core.index)}${of}`;
    this.#stores = new StoreBoxes(core, launch);
    this.#drawArrows(run.launches[launch].roles.includes("loop"));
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
    const cell = (store, page) => store && this.#stores.cell(store, page);
    const page = cell(buffers[events.buffer[event]], events.page[event]);
    const slot = cell(dst, events.slot[event]);
    const { pushed, popped } = srcA.countsAt(state.time);
    const operands = [srcA, srcB].filter((src) => src.cell(popped, state.time).tile);
    const routes = {
      Read: [[this.#stores.tensor("from", events.tensor[event]), page]],
      StoreTile: [[page, page]],
      Unpack: [
        [page, cell(srcA, pushed)],
        [cell(buffers[events.buffer_b[event]], events.page_b[event]), cell(srcB, pushed)],
      ],
      Fpu: operands.map((src) => [cell(src, popped), slot]),
      Sfpu: [[slot, slot]],
      Pack: [[slot, page]],
      Write: [[page, this.#stores.tensor("to", events.tensor[event])]],
    };
    return (routes[instructionOf(event).kind] ?? []).filter(([from, to]) => from && to);
  }

  #markEnds(event, routes) {
    for (const [from, to] of routes) {
      for (const node of [from, to]) node.classList.add("touched");
      if (instructionOf(event).kind === "Read" && state.time < arrivalOf(event)) to.classList.add("incoming");
      if (from !== to) for (const arrow of this.#arrows[events.thread[event]]) arrow.classList.add("live");
    }
  }

  /** A tile flies from where it was to just under its unit, and on. A unit holds it there while it works. */
  #drawMove(event, routes, followers = 0) {
    return routes.map(([from, to], operand) => {
      const [thread, progress] = [events.thread[event], progressOf(event, state.time)];
      const arriving = progress < 0.5;
      const away = Math.max(1 - Math.min(progress, 1 - progress) / (isTransfer(event) ? 0.5 : FLIGHT), 0);
      const combined = THREADS[thread].key !== "unpack" && !arriving;
      const label =
        from.classList.contains("holding") && !combined ? from.textContent : run.labels[events.label[event]];
      const [dock, end] = [this.#docks[thread], this.#place(arriving ? from : to)];
      const x = dock.x + (combined ? 0 : OPERAND_PITCH * (operand - (routes.length - 1) / 2));
      const tile = element(
        "span",
        { class: "flying" },
        shortened(label ?? "data"),
        followers && ` +${followers}`,
      );
      tile.style.left = `${x + (end.x - x) * away}px`;
      tile.style.top = `${dock.y + (end.y - dock.y) * away}px`;
      return tile;
    });
  }

  /** Where a tile rests: above a tensor's name, or on a cell, or as near as its ring is scrolled to it. */
  #place(node) {
    const [own, ring] = [this.#box(node), this.#box(node.parentElement)];
    return { x: own.x, y: clamp(node.matches(".tensor") ? own.top + 12 : own.y, ring.top, ring.bottom) };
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
