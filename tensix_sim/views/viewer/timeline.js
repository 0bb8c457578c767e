// The timeline: its layout, the cursor and selection over its lanes, and the pointer.

const GUTTER = 122;
const BUFFER_LANE = 11;
const DRAG_THRESHOLD = 4;

class Timeline {
  #canvas = byId("timeline");
  #backdrop = element("canvas"); // the lanes, which need no repainting while only the cursor moves
  #painted = "";
  #palette;
  #lanes = [];
  #drag = null;

  constructor() {
    this.restyle();
    new ResizeObserver(() => update()).observe(this.#canvas.parentElement);
    this.#canvas.addEventListener("wheel", (wheel) => this.#onWheel(wheel), { passive: false });
    this.#canvas.addEventListener("pointerdown", (pointer) => this.#onPress(pointer));
    this.#canvas.addEventListener("pointermove", (pointer) => this.#onMove(pointer));
    this.#canvas.addEventListener("pointerup", (pointer) => this.#onRelease(pointer));
    this.#canvas.addEventListener("pointercancel", () => (this.#drag = null));
    this.#canvas.addEventListener("pointerleave", () => (byId("tooltip").hidden = true));
  }

  restyle() {
    this.#palette = new Palette();
    this.#painted = "";
    const entry = (meaning, fill, top = 0) => {
      const swatch = element("canvas", { width: 16, height: 12 });
      Object.assign(swatch.getContext("2d"), { fillStyle: fill }).fillRect(0, top, 16, 12 - 2 * top);
      return element("span", {}, swatch, meaning);
    };
    const used = new Set(events.activity);
    byId("legend").replaceChildren(
      ...run.activities.flatMap(({ meaning }, kind) =>
        used.has(kind) ? entry(meaning, this.#palette.fills[kind]) : [],
      ),
      entry("critical path", this.#palette.ink, 4.5),
    );
  }

  get threadLanes() {
    return this.#lanes.filter((lane) => "thread" in lane);
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.#canvas.parentElement;
    if (width <= GUTTER || !height) return;
    const picture = [
      width,
      height,
      devicePixelRatio,
      state.from,
      state.span,
      state.core.index,
      state.thread,
    ].join();
    if (picture !== this.#painted) this.#paintLanes(width, height);
    this.#painted = picture;
    const painter = (this.painter = this.#freshPainter(this.#canvas, width, height));
    painter.pen.drawImage(this.#backdrop, 0, 0, width, height);
    painter.ruler(this.#lanes[0]);
    this.#drawSelection(painter);
    painter.box(this.#palette.panel, 0, 0, GUTTER, height);
    painter.box(this.#palette.panel, painter.right, 0, width, height);
    for (const lane of this.#lanes) this.#drawName(painter, lane);
    this.#drawCursor(painter, height);
    setText(byId("range"), `cycles ${number(state.from)} to ${number(state.from + state.span)}`);
  }

  #freshPainter(canvas, width, height) {
    Object.assign(canvas, {
      width: Math.round(width * devicePixelRatio),
      height: Math.round(height * devicePixelRatio),
    });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    return new Painter(pen, this.#palette, GUTTER, width - 10);
  }

  #layOut(height) {
    const fixed = [{ ruler: true, height: 16, gap: 2 }];
    if (run.launches.length > 1) fixed.push({ launches: true, height: 13, gap: 2 });
    if (state.core.zones.some((own) => own.length)) fixed.push({ zones: true, height: 13, gap: 2 });
    const room = height - fixed.reduce((sum, lane) => sum + lane.height + lane.gap, 0);
    const buffers = Math.max(...run.launches.map((launch) => launch.buffers.length));
    const shown = clamp(Math.floor((room - THREADS.length * 19) / BUFFER_LANE), 0, buffers);
    // A thread's lane is twice a buffer's, where that leaves a buffer's name room.
    const bufferPitch = Math.max(Math.floor(room / (2 * THREADS.length + shown)), BUFFER_LANE);
    const pitch = Math.floor((room - shown * bufferPitch) / THREADS.length);
    this.#lanes = [
      ...fixed,
      ...THREADS.map((_, thread) => ({ thread, height: pitch - 5, gap: 5 })),
      ...Array.from({ length: shown }, (_, buffer) => ({ buffer, height: bufferPitch - 2, gap: 2 })),
    ];
    let top = 0;
    for (const lane of this.#lanes) [lane.top, top] = [top, top + lane.height + lane.gap];
    this.#lanes[0].omitted = buffers - shown;
  }

  #paintLanes(width, height) {
    this.#layOut(height);
    const painter = this.#freshPainter(this.#backdrop, width, height);
    for (const lane of this.#lanes) {
      if (lane.ruler) painter.gridLines(height);
      else if (lane.launches) painter.launches(lane);
      else if (lane.zones) painter.zones(lane);
      else if ("thread" in lane) painter.thread(lane);
      else painter.occupancy(lane);
    }
    painter.criticalPath(this.threadLanes);
  }

  #drawName({ pen, palette }, lane) {
    const store = state.core.stores[launchAt(state.time)].buffers[lane.buffer];
    const marked = lane.thread === state.thread;
    let [name, figure] = [lane.ruler ? "cycle" : lane.launches ? "launch" : "", ""];
    if (lane.zones) name = `${THREADS[state.thread].key} zones`;
    if (lane.omitted) name = `${plural(lane.omitted, "buffer")} not drawn`;
    if ("thread" in lane) {
      name = THREADS[lane.thread].name;
      figure = `${percent(state.core.busy[THREADS[lane.thread].key] / run.cycles)} busy`;
    } else if (store) {
      const { pushed, popped } = store.countsAt(state.time);
      name = store.name.length > 9 ? `${store.name.slice(0, 8)}…` : store.name;
      figure = `${pushed - popped}/${store.pages} full`;
    }
    const y = lane.top + lane.height / 2;
    Object.assign(pen, { fillStyle: palette.muted, font: FONT.replace("11px", "10px"), textAlign: "right" });
    pen.fillText(figure, GUTTER - 5, y);
    Object.assign(pen, { font: marked ? `bold ${FONT}` : FONT, textAlign: "left" });
    if ("thread" in lane) pen.fillStyle = palette.ink;
    if (marked) pen.fillText("▸", 3, y);
    pen.fillText(name, 11, y);
    pen.font = FONT;
  }

  #drawCursor(painter, height) {
    if (state.time < painter.from || state.time > painter.to) return;
    const [x, { pen, palette }] = [Math.round(painter.x(state.time)), painter];
    const text = number(state.time);
    const width = pen.measureText(text).width + 9;
    const left = clamp(x - width / 2, GUTTER, painter.right - width + 1);
    painter.box(palette.panel, x - 2, 0, 4, height);
    painter.box(palette.ink, x - 1, 0, 2, height);
    painter.box(palette.ink, left, 0, width, 15);
    painter.label([text], left, 8, width, palette.panel);
  }

  /** An outline on the selected event, and an arrow from whatever ended it. */
  #drawSelection(painter) {
    if (state.selected === NONE) return;
    const { pen } = painter;
    const here = [events.cause[state.selected], state.selected].filter(
      (event) => events.core[event] === state.core.index,
    );
    Object.assign(pen, { strokeStyle: this.#palette.alarm, lineWidth: 2 });
    const tips = here.map((event) => {
      const { top, height } = this.threadLanes[events.thread[event]];
      const [x, end] = [painter.x(events.start[event]), painter.x(events.end[event])];
      pen.strokeRect(x, top, end - x, height);
      return [end, top + height / 2];
    });
    if (tips.length < 2) return;
    const [[x0, y0], [x1, y1]] = tips;
    const arrow = `M${x0} ${y0}C${x0 + 24} ${y0} ${x1 + 24} ${y1} ${x1 + 2} ${y1}m6 -5l-6 5l7 4`;
    if (y0 !== y1) pen.stroke(new Path2D(arrow));
  }

  #under({ offsetX, offsetY }) {
    const time = state.from + (offsetX - GUTTER) / this.painter.scale;
    const lane =
      this.#lanes.find(({ top, height, gap }) => offsetY >= top && offsetY < top + height + gap) ?? {};
    const event = "thread" in lane && offsetX >= GUTTER ? state.core.eventAt(lane.thread, time) : NONE;
    return { time: Math.max(time, state.from), lane, event };
  }

  #onWheel(wheel) {
    wheel.preventDefault();
    const pixels = wheel.deltaMode ? 30 : 1;
    const sideways = wheel.shiftKey ? wheel.deltaX || wheel.deltaY : wheel.deltaX;
    if (wheel.shiftKey || Math.abs(sideways) > Math.abs(wheel.deltaY)) {
      setView(state.from + (sideways * pixels) / this.painter.scale, state.span);
    } else {
      zoom(Math.exp((-wheel.deltaY * pixels) / 300), this.#under(wheel).time);
    }
  }

  #onPress(pointer) {
    this.#canvas.setPointerCapture(pointer.pointerId);
    this.#drag = {
      x: pointer.offsetX,
      from: state.from,
      scrubs: this.#under(pointer).lane.ruler,
      moved: false,
    };
  }

  #onMove(pointer) {
    const [drag, tooltip, { time, event }] = [this.#drag, byId("tooltip"), this.#under(pointer)];
    tooltip.hidden = drag || event === NONE;
    if (drag) {
      drag.moved ||= Math.abs(pointer.offsetX - drag.x) > DRAG_THRESHOLD;
      if (drag.scrubs) goTo(Math.floor(Math.min(time, state.from + state.span)));
      else if (drag.moved) setView(drag.from - (pointer.offsetX - drag.x) / this.painter.scale, state.span);
    } else if (event !== NONE) {
      const instruction = instructionOf(event);
      tooltip.textContent = `${inWords(event)}\n${lineName(instruction)}: ${instruction.text}\n${spanInWords(event)}`;
      tooltip.style.left = `${pointer.clientX + 12}px`;
      tooltip.style.bottom = `${innerHeight - pointer.clientY + 12}px`;
    }
  }

  #onRelease(pointer) {
    const [drag, { time, lane, event }] = [this.#drag, this.#under(pointer)];
    this.#drag = null;
    if (!drag || drag.moved) return;
    if (event !== NONE) select(event, Math.floor(time));
    else if (pointer.offsetX >= GUTTER) goTo(Math.floor(time));
    else if ("thread" in lane) update({ thread: lane.thread });
  }
}
