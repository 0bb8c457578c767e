// The side panel's tabs (findings, totals, selection), and the dialog with a tile's values.

const TILE_SIDE = 32;

const linkButton = (text, onclick) => element("button", { class: "link", onclick }, text);

function spanInWords(event) {
  const start = number(events.start[event]);
  if (hung.has(event)) return `from cycle ${start}`;
  return `${plural(events.cycles[event], "cycle")}, from ${start} to ${number(events.end[event])}`;
}

class Details {
  #shown = {};

  constructor() {
    const available = { findings: run.diagnostics.length > 0, chip: run.cores.length > 1 };
    for (const button of byId("tabs").children) {
      button.hidden = available[button.dataset.tab] === false;
      button.addEventListener("click", () => update({ tab: button.dataset.tab }));
    }
    byId("findings").append(...run.diagnostics.flatMap((finding) => this.#finding(finding)));
  }

  draw() {
    for (const button of byId("tabs").children) {
      button.setAttribute("aria-pressed", button.dataset.tab === state.tab);
      byId(button.dataset.tab).hidden = button.dataset.tab !== state.tab;
    }
    const { core, selected } = state;
    if (core !== this.#shown.core) byId("totals").replaceChildren(...this.#totals(core));
    if (selected !== this.#shown.selected) byId("selection").replaceChildren(...this.#selection(selected));
    this.#shown = { core, selected };
  }

  /** A finding with the lines that take part in it: for a deadlock, the chain of waits. */
  #finding({ severity, code, count, related, fix, ...first }) {
    const link = (place) =>
      element(
        "li",
        {},
        place.line && [linkButton(lineName(place), () => update({ pointed: place })), ": "],
        place.message,
      );
    return [
      element(
        "h3",
        { class: severity },
        `${severity}: ${code}${count > 1 ? ` (${number(count)} times)` : ""}`,
      ),
      element("ol", {}, [first, ...related].map(link)),
      ...(fix ? [element("p", { class: "card" }, element("b", {}, "Fix: "), fix)] : []),
    ];
  }

  #totals(core) {
    const row = (tag, cells) =>
      element(
        "tr",
        {},
        cells.map((text) => element(tag, {}, text)),
      );
    const rows = THREADS.map(({ key, name }, thread) => {
      const stalls = core.stalls[thread];
      const waiting = stalls.reduce((sum, [, cycles]) => sum + cycles, 0);
      const reasons = stalls
        .slice(0, 1)
        .map(([reason, cycles]) => `${run.waits[reason]} (${percent(cycles / run.cycles)})`);
      return row("td", [name, percent(core.busy[key] / run.cycles), percent(waiting / run.cycles), reasons]);
    });
    const heading = row("th", [`Core ${coreName(core.index)}`, "works", "waits", "mostly for"]);
    return [
      element("table", {}, element("thead", {}, heading), element("tbody", {}, rows)),
      ...run.notes.map((note) => element("p", { class: "muted" }, note)),
    ];
  }

  #selection(event) {
    if (event === NONE)
      return [element("p", { class: "muted" }, "Click a bar of the timeline, or one of the five units.")];
    if (!isStall(event)) return [this.#card(event)];
    const cause = events.cause[event];
    if (cause === NONE) {
      const unknown = "What ended it is not on this page, or is not one instruction.";
      return [
        this.#card(event),
        element("p", {}, hung.has(event) ? "Nothing ever ends it: see Findings." : unknown),
      ];
    }
    const delay = events.end[event] - events.end[cause];
    const heading =
      delay > 0 ? `Ended by this, which took ${plural(delay, "cycle")} to arrive:` : "Ended by:";
    return [this.#card(event), element("h3", {}, heading), this.#card(cause)];
  }

  #card(event) {
    const instruction = instructionOf(event);
    const core = run.cores.length > 1 ? ` of core ${coreName(events.core[event])}` : "";
    return element(
      "div",
      { class: "card", "--tone": `var(--${activityOf(event).key})` },
      element("p", {}, element("b", {}, `${THREADS[events.thread[event]].name}${core}: `), inWords(event)),
      element("p", {}, `${lineName(instruction)}: `, element("code", {}, instruction.text)),
      element(
        "p",
        { class: "muted" },
        `${spanInWords(event)} · `,
        linkButton("go there", () => visit(event)),
      ),
    );
  }
}

function showTile(store, page) {
  const { tile } = store.cell(page, state.time);
  const maker = run.instructions[tile.instruction];
  const origin = `From ${maker.text} at ${lineName(maker)}.`;
  const missing = run.tiles.length
    ? "A trace keeps the values of only its first tiles, and not this one's."
    : "This run kept no values.";
  byId("tile-title").textContent =
    `${store.name}[${page}] holds ${tile.label} at cycle ${number(state.time)}`;
  byId("tile-about").textContent =
    `${origin} ${tile.value === NONE ? missing : "Point at a number for all its digits."}`;
  byId("tile-values").replaceChildren(...(tile.value === NONE ? [] : [valueTable(run.tiles[tile.value])]));
  update({ playing: false });
  byId("tile").showModal();
}

function valueTable(encoded) {
  const bytes = new DataView(Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0)).buffer);
  const values = Array.from({ length: TILE_SIDE ** 2 }, (_, index) => bytes.getFloat32(4 * index, true));
  const largest = Math.max(...values.filter(Number.isFinite).map(Math.abs)) || 1;
  const indexes = [...Array(TILE_SIDE).keys()];
  const cell = (value) => {
    const size = Math.abs(value);
    const tone = {
      "--tone": `var(--${value < 0 ? "input" : "tile"})`,
      "--share": percent(0.5 * Math.min(size / largest || 0, 1)),
    };
    const short = size >= 1000 || largest < 0.1 ? value.toExponential(1) : value.toFixed(size < 10 ? 2 : 0);
    return element(
      "td",
      { ...tone, title: `${Number(value.toPrecision(9))}` },
      value === 0 ? "0" : short.replace("Infinity", "inf"),
    );
  };
  const heading = element(
    "tr",
    {},
    element("th"),
    indexes.map((column) => element("th", {}, `${column}`)),
  );
  const rows = indexes.map((row) =>
    element(
      "tr",
      {},
      element("th", {}, `${row}`),
      values.slice(row * TILE_SIDE, (row + 1) * TILE_SIDE).map(cell),
    ),
  );
  return element("table", {}, heading, rows);
}
