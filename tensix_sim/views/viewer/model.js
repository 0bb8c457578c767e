// The run, as `viewer_data.py` wrote it, and the questions that the panels ask of it.

const NONE = -1;
const FLIGHTS_SEARCHED = 400; // events
const run = JSON.parse(byId("trace").textContent);
const THREADS = [
  { key: "reader", name: "Reader", letter: "R", job: "NoC to L1" },
  { key: "unpack", name: "Unpacker", letter: "U", job: "L1 to Src" },
  { key: "math", name: "Math", letter: "M", job: "FPU, SFPU" },
  { key: "pack", name: "Packer", letter: "P", job: "Dst to L1" },
  { key: "writer", name: "Writer", letter: "W", job: "L1 to NoC" },
];

function runningSum(steps) {
  const sums = new Float64Array(steps);
  for (let index = 1; index < sums.length; index++) sums[index] += sums[index - 1];
  return sums;
}

/** The first index from `low` up to `high` whose value is over `limit`, or `high`. */
function firstOver(sorted, limit, low = 0, high = sorted.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}

const events = run.events;
events.start = runningSum(events.startStep);
events.end = events.start.map((start, event) => start + events.cycles[event]);
const path = { end: runningSum(run.path.endStep), event: run.path.event };
path.start = path.end.map((_, span) => (span ? path.end[span - 1] : 0));
const hung = new Set(run.hung);
const launchStarts = run.launches.map((launch) => launch.start);

const launchAt = (time) => Math.max(firstOver(launchStarts, time) - 1, 0);
const instructionOf = (event) => run.instructions[events.instruction[event]];
const isStall = (event) => events.stall[event] !== NONE;
const isTransfer = (event) => !isStall(event) && ["Read", "Write"].includes(instructionOf(event).kind);
const arrivalOf = (event) => events.end[event] + events.flight[event];
const progressOf = (event, time) =>
  (time - events.start[event]) / (arrivalOf(event) - events.start[event] || 1);
const activityOf = (event) => run.activities[events.activity[event]];
const shareOfRun = (cycles) => percent(cycles / run.cycles);
const coreName = (core) => `${run.cores[core].x},${run.cores[core].y}`;
const lineName = ({ file, line }) => (run.sources.length > 1 ? `${file}:${line}` : `line ${line}`);

/** The history of a ring of pages, as `replay.py` worked it out. */
class Store {
  constructor({ name, pages, countSteps, writeSteps }) {
    Object.assign(this, { name, pages });
    [this.time, this.claimed, this.pushed, this.popped] = countSteps.map(runningSum);
    const [position = [], time, label, value, instruction] = writeSteps.map(runningSum);
    this.writes = { position, time, label, value, instruction }; // by position, then time
  }

  countsAt(time) {
    const row = Math.max(firstOver(this.time, time) - 1, 0);
    return { claimed: this.claimed[row], pushed: this.pushed[row], popped: this.popped[row] };
  }

  cell(page, time, { claimed, pushed, popped } = this.countsAt(time)) {
    const position = popped + ((((page - popped) % this.pages) + this.pages) % this.pages);
    return {
      state: position < pushed ? "ready" : position < claimed ? "filling" : "free",
      tile: this.#tileAt(position, time),
    };
  }

  #tileAt(position, now) {
    const { position: positions, time, label, value, instruction } = this.writes;
    const first = firstOver(positions, position - 1);
    const write = firstOver(time, now, first, firstOver(positions, position)) - 1;
    if (write < first) return null;
    return { label: run.labels[label[write]], value: value[write], instruction: instruction[write] };
  }
}

/** One core. Each of its threads owns the events from `first` up to `last`, in order of time. */
class Core {
  constructor(index) {
    Object.assign(this, run.cores[index], run.cores[index].detail, { index });
    this.threads = this.threads.map(({ first, count }) => ({ first, last: first + count }));
    this.stores = this.stores.map((stored) => {
      const all = stored.map((each) => new Store(each));
      const [srcA, srcB, dst] = all.slice(-3);
      return { buffers: all.slice(0, -3), srcA, srcB, dst };
    });
  }

  eventAt(thread, time) {
    const { first, last } = this.threads[thread];
    const event = firstOver(events.start, time, first, last) - 1;
    return event >= first && (time < events.end[event] || hung.has(event)) ? event : NONE;
  }

  /** The nearest cycle after `time`, or before it, at which one of `threads` starts or ends something. */
  momentFrom(time, forward, threads = this.threads) {
    const moments = threads.flatMap(({ first, last }) =>
      [events.start, events.end].flatMap((edges) => {
        const next = forward
          ? firstOver(edges, time, first, last)
          : firstOver(edges, time - 1, first, last) - 1;
        return next >= first && next < last ? [edges[next]] : [];
      }),
    );
    return forward ? Math.min(this.window[1], ...moments) : Math.max(this.window[0], ...moments);
  }

  /** The thread's transfers that are between their issue and their barrier's return, oldest first. */
  inFlight(thread, time) {
    const { first, last } = this.threads[thread];
    const latest = firstOver(events.start, time, first, last) - 1;
    const found = [];
    for (let event = latest; event >= Math.max(first, latest - FLIGHTS_SEARCHED); event--) {
      if (isTransfer(event) && time <= arrivalOf(event)) found.unshift(event);
    }
    return found;
  }

  /** In order, the cycles at which this core's transfers of a kind to or from a launch's tensor arrive. */
  arrivals(launch, kind, tensor) {
    const times = [];
    for (const { first, last } of this.threads) {
      for (let event = first; event < last; event++) {
        if (events.tensor[event] !== tensor || !isTransfer(event)) continue;
        if (instructionOf(event).kind === kind && instructionOf(event).launch === launch) {
          times.push(arrivalOf(event));
        }
      }
    }
    return Float64Array.from(times).sort();
  }

  /** The nearest event of `thread` that starts after `time`, or before it, and passes `test`. */
  search(thread, time, forward, test) {
    const { first, last } = this.threads[thread];
    let event = forward
      ? firstOver(events.start, time, first, last)
      : firstOver(events.start, time - 1, first, last) - 1;
    for (; event >= first && event < last; event += forward ? 1 : -1) if (test(event)) return event;
    return NONE;
  }
}

const WORK_IN_WORDS = {
  Reserve: (tile, buffer) => `Reserves room in '${buffer}'`,
  Push: (tile, buffer) => `Hands over pages of '${buffer}'`,
  Wait: (tile, buffer) => `Finds its tiles in '${buffer}'`,
  Pop: (tile, buffer) => `Frees pages of '${buffer}'`,
  Read: (tile) => `Asks the NoC for ${tile}`,
  Write: (tile) => `Sends ${tile} over the NoC`,
  MakeAddress: () => "Works out a NoC address",
  Barrier: () => "Sees that its transfers are done",
  StoreTile: (tile, buffer) => `Makes a tile in '${buffer}'`,
  Load: () => "Reads a word of L1",
  Store: () => "Writes a word of L1",
  Execute: () => "Runs its own code",
  SemaphoreSet: () => "Sets a semaphore",
  SemaphoreWait: () => "Reads a semaphore",
  SemaphoreInc: () => "Signals another core",
  Unpack: (tile) => `Unpacks ${tile} into Src`,
  Fpu: (tile, buffer, call) => `FPU: ${call} gives ${tile}`,
  Sfpu: (tile, buffer, call) => `SFPU: ${call} gives ${tile}`,
  Pack: (tile, buffer) => `Packs ${tile} into '${buffer}'`,
  Acquire: () => "Takes a free Dst section",
  Commit: () => "Hands its Dst section to the packer",
  DstWait: () => "Takes a finished Dst section",
  Release: () => "Frees its Dst section",
};

function inWords(event) {
  if (isStall(event))
    return `Waits ${hung.has(event) ? "for ever " : ""}for ${run.waits[events.stall[event]]}`;
  const { kind, call, launch } = instructionOf(event);
  const tile = run.labels[events.label[event]] ?? "data";
  const buffer = run.launches[launch].buffers[events.buffer[event]]?.name ?? "L1";
  return WORK_IN_WORDS[kind]?.(tile, buffer, call) ?? `Sets up: ${call}`;
}

/** Why a thread does nothing at `time`. Every launch starts the threads afresh. */
function idleInWords({ first, last }, time) {
  const next = firstOver(events.start, time, first, last);
  const inLaunch = (event) =>
    event >= first && event < last && instructionOf(event).launch === launchAt(time);
  return inLaunch(next) ? "Not started yet" : inLaunch(next - 1) ? "Finished" : "Not used";
}
