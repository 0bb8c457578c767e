// Painting the timeline's lanes on a canvas. Work is solid; each kind of wait has a hatching of its own.

const FONT = `11px ${getComputedStyle(document.body).fontFamily}`;
const HATCHINGS = {
  input: [[0, 8, 8, 0]],
  room: [[0, 0, 8, 8]],
  noc: [
    [2, 2, 3.5, 2],
    [6, 6, 7.5, 6],
  ],
  semaphore: [
    [0, 8, 8, 0],
    [0, 0, 8, 8],
  ],
  sfpu: [
    [0, 1.5, 8, 1.5],
    [0, 5.5, 8, 5.5],
  ],
};
const COLUMN = 3; // pixels that are summed up together where events are too many to draw one by one

class Palette {
  constructor() {
    for (const name of ["panel", "inset", "ink", "muted", "rule", "solid-ink", "level", "alarm"]) {
      this[name] = themeColour(name);
    }
    this.fills = run.activities.map(({ key }) => this.#fill(key));
  }

  #fill(key) {
    const colour = themeColour(key);
    if (!HATCHINGS[key]) return colour;
    const [scale, solid] = [2, key === "sfpu"];
    const pen = element("canvas", { width: 8 * scale, height: 8 * scale }).getContext("2d");
    pen.scale(scale, scale);
    Object.assign(pen, { fillStyle: colour, globalAlpha: solid ? 1 : 0.13 });
    pen.fillRect(0, 0, 8, 8);
    Object.assign(pen, { strokeStyle: solid ? this.panel : colour, globalAlpha: solid ? 0.22 : 0.7 });
    pen.lineWidth = key === "noc" ? 1.6 : 1;
    for (const [x0, y0, x1, y1] of HATCHINGS[key]) {
      pen.moveTo(x0, y0);
      pen.lineTo(x1, y1);
    }
    pen.stroke();
    const pattern = pen.createPattern(pen.canvas, "repeat");
    pattern.setTransform(new DOMMatrix().scale(1 / scale));
    return pattern;
  }
}

/** Paints lanes between `left` and `right`, which stand for the cycles in view. */
class Painter {
  constructor(pen, palette, left, right) {
    Object.assign(this, { pen, palette, left, right, from: state.from, to: state.from + state.span });
    this.scale = (right - left) / state.span;
    Object.assign(pen, { font: FONT, textBaseline: "middle" });
  }

  x(time) {
    return clamp(this.left + (time - this.from) * this.scale, this.left - 4, this.right + 4);
  }

  box(fill, x, y, width, height) {
    this.pen.fillStyle = fill;
    this.pen.fillRect(x, y, width, height);
  }

  /** Write the first of `choices` that fits in `room`. */
  label(choices, x, y, room, ink, backing) {
    const text = room > 12 && choices.find((choice) => this.pen.measureText(choice).width + 8 <= room);
    if (!text) return;
    if (backing) this.box(backing, x + 2, y - 6, this.pen.measureText(text).width + 4, 12);
    this.pen.fillStyle = ink;
    this.pen.fillText(text, x + 4, y);
  }

  #ticks() {
    const rough = 90 / this.scale;
    const power = 10 ** Math.max(Math.floor(Math.log10(rough)), 0);
    const spacing = power * [1, 2, 5, 10].find((times) => times * power >= rough);
    const ticks = [];
    for (let time = Math.ceil(this.from / spacing) * spacing; time <= this.to; time += spacing)
      ticks.push(time);
    return ticks;
  }

  gridLines(bottom) {
    for (const time of this.#ticks()) this.box(this.palette.rule, Math.round(this.x(time)), 2, 1, bottom);
  }

  /** The ticks' numbers, but for any that the cursor's own would cover. */
  ruler({ height }) {
    for (const time of this.#ticks()) {
      const [x, text] = [Math.round(this.x(time)), number(time)];
      const [width, ahead] = [this.pen.measureText(text).width + 8, this.x(state.time) - x];
      if (ahead < -width || ahead > 2 * width)
        this.label([text], x, height / 2, this.right - x, this.palette.muted);
    }
  }

  /** Where a span of cycles starts in view, and how wide it is there. */
  #extent(start, end) {
    const x = Math.max(this.x(start), this.left);
    return [x, this.x(end) - x];
  }

  #band({ top, height }, start, end, choices) {
    const [x, width] = this.#extent(start, end);
    if (width < 0.2) return;
    this.box(this.palette.rule, x, top, width, height);
    this.label(choices, x, top + height / 2, width, this.palette.ink);
  }

  launches(lane) {
    run.launches.forEach(({ name, start, cycles }, index) =>
      this.#band(lane, start, start + cycles, [`${index + 1}: ${name}`, `${index + 1}`]),
    );
  }

  zones(lane) {
    for (const [start, end, name] of state.core.zones[state.thread]) this.#band(lane, start, end, [name]);
  }

  thread(lane) {
    const { first, last } = state.core.threads[lane.thread];
    const low = firstOver(events.end, this.from, first, last);
    const high = firstOver(events.start, this.to, first, last);
    if (high - low > (this.right - this.left) / COLUMN) return this.#shares(lane, low, high);
    for (let event = low; event < high; event++) this.#event(lane, event);
  }

  #event({ top, height }, event) {
    const { palette } = this;
    const [x, width] = this.#extent(events.start[event], events.end[event]);
    this.box(palette.fills[events.activity[event]], x, top, width > 4 ? width - 1 : width, height);
    if (width < 24) return;
    const { call, text } = instructionOf(event);
    const middle = top + height / 2;
    if (isStall(event)) {
      const ink = hung.has(event) ? palette.alarm : palette.ink;
      this.label(
        [inWords(event), `for ${run.waits[events.stall[event]]}`],
        x,
        middle,
        width,
        ink,
        palette.panel,
      );
    } else {
      const tile = run.labels[events.label[event]];
      const choices = tile
        ? [`${tile}: ${text}`, `${tile}: ${call}`, call.replace(/_tiles?$/, ""), tile]
        : [text, call];
      this.label(
        choices,
        x,
        middle,
        width,
        activityOf(event).key === "setup" ? palette.ink : palette["solid-ink"],
      );
    }
  }

  /** Each column is split by the share of its cycles that each activity took, with work at the bottom. */
  #shares({ top, height }, low, high) {
    const kinds = run.activities.length;
    const columns = Math.ceil((this.right - this.left) / COLUMN);
    const shares = new Float32Array(columns * kinds);
    for (let event = low; event < high; event++) {
      const start = Math.max(((events.start[event] - this.from) * this.scale) / COLUMN, 0);
      const end = Math.min(((events.end[event] - this.from) * this.scale) / COLUMN, columns);
      for (let column = Math.floor(start); column < end; column++) {
        shares[column * kinds + events.activity[event]] +=
          Math.min(end, column + 1) - Math.max(start, column);
      }
    }
    const floors = new Float32Array(columns).fill(top + height);
    this.palette.fills.forEach((fill, kind) => {
      this.pen.beginPath();
      for (let column = 0; column < columns; column++) {
        const rise = shares[column * kinds + kind] * height;
        floors[column] -= rise;
        if (rise) this.pen.rect(this.left + column * COLUMN, floors[column], COLUMN, rise);
      }
      this.pen.fillStyle = fill;
      this.pen.fill();
    });
  }

  /** A line under whichever of this core's threads the critical path runs along. */
  criticalPath(threadLanes) {
    const reached = threadLanes.map(() => -Infinity);
    this.pen.beginPath();
    for (
      let span = firstOver(path.end, this.from);
      span < path.end.length && path.start[span] < this.to;
      span++
    ) {
      const event = path.event[span];
      if (event === NONE || events.core[event] !== state.core.index) continue;
      const thread = events.thread[event];
      const [x, end] = [
        Math.max(Math.floor(this.x(path.start[span])), reached[thread]),
        Math.ceil(this.x(path.end[span])),
      ];
      if (end > x) this.pen.rect(x, threadLanes[thread].top + threadLanes[thread].height, end - x, 3);
      reached[thread] = end;
    }
    this.pen.fillStyle = this.palette.ink;
    this.pen.fill();
  }

  /** How full a buffer is: in each pixel, the most pages that were ready. */
  occupancy({ top, height, buffer }) {
    this.box(this.palette.inset, this.left, top, this.right - this.left, height);
    this.pen.beginPath();
    for (let x = this.left; x < this.right; x++) {
      const time = this.from + (x - this.left) / this.scale;
      const launch = run.launches[launchAt(time)];
      const store = state.core.stores[launchAt(time)].buffers[buffer];
      if (!store || time > launch.start + launch.cycles) continue;
      let most = 0;
      const last = firstOver(store.time, time + 1 / this.scale);
      for (let row = Math.max(firstOver(store.time, time) - 1, 0); row < last; row++) {
        most = Math.max(most, store.pushed[row] - store.popped[row]);
      }
      const rise = Math.min(most / store.pages, 1) * height;
      if (rise) this.pen.rect(x, top + height - rise, 1, rise);
    }
    this.pen.fillStyle = this.palette.level;
    this.pen.fill();
    if (run.launches.length === 1) return;
    for (const { start, cycles, buffers } of run.launches.filter((launch) => launch.buffers[buffer])) {
      const [x, width] = this.#extent(start, start + cycles);
      this.label(
        [buffers[buffer].name],
        x,
        top + height / 2,
        width / 3,
        this.palette.muted,
        this.palette.panel,
      );
    }
  }
}
