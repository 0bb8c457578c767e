// Wires the panels, buttons and keys together, and chooses where the page opens.

const OPENING_EVENTS = 100;

const timeline = new Timeline();
const darkByDefault = matchMedia("(prefers-color-scheme: dark)");

const controls = {
  draw() {
    setText(byId("play"), state.playing ? "Pause" : "Play");
    byId("cycle").value = Math.floor(state.time);
  },
};

function restyle() {
  timeline.restyle();
  update();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = (dataset.theme ? dataset.theme === "dark" : darkByDefault.matches) ? "light" : "dark";
  restyle();
}

function openNeighbour(direction) {
  const present = [...run.cores.keys()].filter((core) => run.cores[core].detail);
  openCore(present.at((present.indexOf(state.core.index) + direction) % present.length));
}

const markThread = (direction) => update({ thread: clamp(state.thread + direction, 0, THREADS.length - 1) });

const BUTTONS = {
  "to-start": () => goTo(0),
  "step-back": () => step(false),
  play: togglePlay,
  "step-forward": () => step(true),
  "to-end": () => goTo(run.cycles),
  theme: switchTheme,
  "show-help": () => byId("help").showModal(),
  "next-stall": () => nextStall(true),
  "zoom-in": () => zoom(2),
  "zoom-out": () => zoom(1 / 2),
  "zoom-fit": fit,
};
const KEYS = {
  " ": togglePlay,
  arrowleft: (shift) => step(false, shift),
  arrowright: (shift) => step(true, shift),
  arrowup: () => markThread(-1),
  arrowdown: () => markThread(1),
  home: BUTTONS["to-start"],
  end: BUTTONS["to-end"],
  s: (shift) => nextStall(!shift),
  e: () => selectMarked(),
  "+": BUTTONS["zoom-in"],
  "=": BUTTONS["zoom-in"],
  "-": BUTTONS["zoom-out"],
  0: fit,
  "[": () => openNeighbour(-1),
  "]": () => openNeighbour(1),
  t: switchTheme,
  "?": BUTTONS["show-help"],
};

function onKey(press) {
  const action = KEYS[press.key.toLowerCase()];
  const taken =
    press.target.matches(press.key === " " ? "button, summary" : "input, select") ||
    (press.key.startsWith("Arrow") && press.target.closest("#source")) || // they scroll it
    document.querySelector("dialog[open]");
  if (!action || taken || press.ctrlKey || press.metaKey || press.altKey) return;
  press.preventDefault();
  action(press.shiftKey);
}

/** What the pointer pressed keeps no focus, so that the next key goes to the page and not to it. */
function dropFocus({ target, detail }) {
  if (detail) target.closest("button, summary, [tabindex]")?.blur();
}

function introduce() {
  const grid = run.cores.length > 1 ? ` · ${run.cores.length} cores` : "";
  const fault = run.diagnostics.find((finding) => finding.severity === "error");
  byId("facts").textContent = `${run.chip}${grid} · ${plural(run.cycles, "cycle")} · ${run.time}`;
  const trouble = hung.size
    ? "This run hangs: Findings has the chain of waits."
    : "This run has a fault: see Findings.";
  byId("verdict").textContent = fault || hung.size ? trouble : run.verdict;
  byId("verdict").classList.toggle("fault", Boolean(fault));
  Object.assign(byId("left-out"), { textContent: run.leftOut, hidden: !run.leftOut });
  document.querySelector("main").classList.toggle("tall-side", Boolean(fault) || run.cores.length > 1);
  update({ tab: fault || run.firstFault !== NONE ? "findings" : run.cores.length > 1 ? "chip" : "totals" });
}

/** Among math's first tiles, the cycle at which the most threads have a tile in hand. */
function liveliestCycle() {
  const onTile = (event) => event !== NONE && events.label[event] !== NONE;
  const { first, last } = state.core.threads[state.thread];
  let best = { time: 0, score: 0 };
  for (let event = first; event < Math.min(last, first + OPENING_EVENTS); event++) {
    const time = events.start[event] + Math.floor(events.cycles[event] * 0.6);
    const current = THREADS.map((_, thread) => state.core.eventAt(thread, time));
    const settled = (each) => onTile(each) && Math.abs(progressOf(each, time) - 0.5) < 0.5 - FLIGHT;
    const score = current.filter(settled).length + current.filter((each) => each !== NONE).length / 2;
    if (onTile(event) && score > best.score) best = { time, score };
  }
  return best.time;
}

function openAtInterest() {
  fit();
  if (run.firstFault !== NONE) return visitFault(run.firstFault);
  goTo(liveliestCycle());
  const unrun = run.diagnostics.find(({ severity, line }) => severity === "error" && line);
  if (unrun) visitFinding(unrun);
}

for (const [id, action] of Object.entries(BUTTONS)) byId(id).addEventListener("click", action);
for (const button of document.querySelectorAll(".close")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}
byId("cycle").addEventListener("change", ({ target }) => goTo(Math.floor(target.valueAsNumber || 0)));
byId("cycle").addEventListener("focus", () => update({ playing: false }));
document.addEventListener("click", dropFocus, { capture: true });
document.addEventListener("keydown", onKey);
darkByDefault.addEventListener("change", restyle);
panels.push(controls, new Details(), new Diagram(), timeline, new Source(), new ChipMap());
introduce();
openAtInterest();
