// The side panel's tabs (findings, totals, selection).

const NOTABLE_WAIT = 0.02; // of the run

function spanInWords(event) {
  const start = number(events.start[event]);
  if (hung.has(event)) return `from cycle ${start}`;
  return `${plural(events.cycles[event], "cycle")}, from ${start} to ${number(events.end[event])}`;
}

/** A finding's message, in which each core that it names is a link to that core. */
function withCoreLinks({ message, cores }) {
  return message.split(/(\(\d+, \d+\))/).map((part) => {
    const core = cores.find((each) => part === `(${run.cores[each].x}, ${run.cores[each].y})`);
    return run.cores[core]?.detail ? linkButton(part, () => openCore(core)) : part;
  });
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
    byId("side-panel").dataset.tab = state.tab;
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
        place.line && [linkButton(lineName(place), () => visitFinding(place)), ": "],
        withCoreLinks(place),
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
    const threads = THREADS.map(({ key, name }, thread) => {
      const stalls = core.stalls[thread];
      const waiting = stalls.reduce((sum, [, cycles]) => sum + cycles, 0);
      const reasons = stalls
        .filter(([, cycles], rank) => !rank || cycles >= NOTABLE_WAIT * run.cycles)
        .map(([reason, cycles]) => element("p", {}, `${run.waits[reason]} (${shareOfRun(cycles)})`));
      return [name, shareOfRun(core.busy[key]), shareOfRun(waiting), reasons];
    });
    const buffers = run.launches.flatMap((launch, index) =>
      launch.buffers.map(({ name, format, pages, bytes }, buffer) => {
        const { pushed, popped } = core.stores[index].buffers[buffer];
        const most = pushed.reduce((full, count, row) => Math.max(full, count - popped[row]), 0);
        const label = run.launches.length > 1 ? `${index + 1}: ${name}` : name;
        return [label, format, number(bytes), `${number(most)} of ${plural(pages, "page")}`];
      }),
    );
    return [
      table([`Core ${coreName(core.index)}`, "works", "waits", "for"], threads),
      ...run.notes.map((note) => element("p", { class: "muted" }, note)),
      table(["Buffer", "format", "bytes", "fullest"], buffers),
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
    const into = plural(events.end[event] - events.start[cause], "cycle");
    const heading = {
      [-1]: `Ended by this block at cycle ${number(events.end[event])}, ${into} into it:`,
      0: "Ended by:",
      1: `Ended by this, which took ${plural(delay, "cycle")} to arrive:`,
    }[Math.sign(delay)];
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
