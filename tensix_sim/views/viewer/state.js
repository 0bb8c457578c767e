// What the reader is looking at, and the moves that change it. Every panel draws itself from `state`.

const NARROWEST_VIEW = 8;

const state = {
  core: new Core(run.firstCore),
  time: 0,
  from: 0, // the timeline's view, in cycles
  span: 1,
  thread: 2, // the one that the keys act on
  selected: NONE,
  pointed: null, // a source line; each new object is brought into view
  remark: "", // why the last click led nowhere
  tab: "totals",
  playing: false,
};
const panels = [];
let drawPending = false;

function draw() {
  drawPending = false;
  for (const panel of panels) panel.draw();
}

/** Change the state. The panels draw once, however many changes one action makes. */
function update(changes = {}) {
  Object.assign(state, changes);
  if (!drawPending) queueMicrotask(draw);
  drawPending = true;
}

function setView(from, span) {
  const [start, end] = state.core.window;
  span = clamp(span, Math.min(NARROWEST_VIEW, end - start), Math.max(end - start, 1));
  update({ span, from: clamp(from, start, end - span) });
}

function zoom(factor, around = state.time) {
  const share = clamp((around - state.from) / state.span, 0, 1);
  const span = Math.max(state.span / factor, NARROWEST_VIEW);
  setView(around - share * span, span);
}

const fit = () => setView(0, run.cycles);

function goTo(time) {
  update({ time: clamp(time, ...state.core.window), pointed: null, remark: "" });
  if (state.time < state.from || state.time > state.from + state.span)
    setView(state.time - state.span / 4, state.span);
}

function step(forward, onlyMarked = false) {
  const threads = onlyMarked ? [state.core.threads[state.thread]] : undefined;
  update({ playing: false });
  goTo(state.core.momentFrom(Math.floor(state.time), forward, threads));
}

function openCore(index) {
  if (run.cores[index].detail && index !== state.core.index) update({ core: new Core(index) });
}

function visit(event, time = events.start[event]) {
  openCore(events.core[event]);
  goTo(time);
  update({ thread: events.thread[event], pointed: { ...instructionOf(event) }, playing: false });
}

/** Select an event. A wait leads on to the event that ended it, at the cycle when it did. */
function select(event, time) {
  const cause = events.cause[event];
  if (cause === NONE) visit(event, time);
  else visit(cause, Math.max(Math.min(events.end[cause], events.end[event]) - 1, events.start[cause]));
  update({ selected: event, tab: "selection" });
}

function selectMarked(thread = state.thread) {
  const event = state.core.eventAt(thread, state.time);
  if (event !== NONE) select(event, state.time);
}

function nextStall(forward) {
  const event = state.core.search(state.thread, Math.floor(state.time), forward, isStall);
  if (event === NONE) return;
  visit(event);
  update({ selected: event, tab: "selection" });
}

/** Go to where a finding's line ran, or hung. If that is not on the page, show the line alone. */
function visitFinding({ event, file, line, cores }) {
  if (event !== NONE) return visitFault(event);
  if (cores.length) openCore(cores[0]);
  update({ pointed: { file, line } });
}

function visitFault(event) {
  visit(event, hung.has(event) ? run.cycles : events.start[event]);
  update({ selected: event });
}

/** Go to the next time that a source line runs, starting over at the end, and then on the other cores. */
function runToLine(file, line) {
  const onLine = (event) => instructionOf(event).line === line && instructionOf(event).file === file;
  for (const time of [state.time, -1]) {
    const found = THREADS.map((_, thread) => state.core.search(thread, time, true, onLine));
    const [first] = found.filter((event) => event !== NONE).sort((a, b) => events.start[a] - events.start[b]);
    if (first !== undefined) return visit(first);
  }
  const elsewhere = events.core.findIndex((_, event) => onLine(event));
  if (elsewhere !== NONE) return visit(elsewhere);
  const ranHere = state.core.lines.some((each) => each[0] === file && each[1] === line);
  const leftOut = ranHere ? "runs only in a part that is" : "never runs, or only on cores that are";
  const why = run.leftOut ? `${leftOut} left out of this page` : "is never reached";
  update({ pointed: { file, line }, remark: `Line ${line} ${why}.` });
}

let playFrame = 0;

function togglePlay() {
  cancelAnimationFrame(playFrame);
  update({ playing: !state.playing });
  if (state.playing && state.time >= state.core.window[1]) goTo(0);
  let before = performance.now();
  playFrame = requestAnimationFrame(function advance() {
    if (!state.playing) return;
    const now = performance.now();
    goTo(state.time + (byId("speed").value * (now - before)) / 1000);
    update({ playing: state.time < state.core.window[1] });
    before = now;
    playFrame = requestAnimationFrame(advance);
  });
}
