// The user's program, with each line's cycles and a letter for each thread that is on it.

const lineKey = ({ file, line }) => `${line}:${file}`;
const COMMENTS = { __proto__: null, py: /(^|\s)#/, tasm: /;|#|\/\// };

class Source {
  #rows = new Map();
  #core;
  #marked = [];
  #followed;
  #pointed;

  draw() {
    if (this.#core !== state.core) this.#build(state.core);
    for (const row of this.#marked) {
      row.classList.remove("working", "pointed");
      row.querySelector(".marks").replaceChildren();
    }
    const rows = THREADS.map((_, thread) => this.#mark(thread));
    const pointed = state.pointed && this.#rows.get(lineKey(state.pointed));
    pointed?.classList.add("pointed");
    this.#marked = [pointed, rows[state.thread], ...rows].filter((row) => row);
    if (state.pointed !== this.#pointed) this.#followed = undefined;
    this.#pointed = state.pointed;
    this.#follow(this.#marked[0]);
    setText(byId("remark"), state.remark);
    byId("remark").hidden = !state.remark;
  }

  #mark(thread) {
    const event = state.core.eventAt(thread, state.time);
    const row = event === NONE ? undefined : this.#rows.get(lineKey(instructionOf(event)));
    row?.querySelector(".marks").append(threadBadge(thread, isStall(event)));
    if (row && !isStall(event)) row.classList.add("working");
    return row;
  }

  /** Scroll only when the line changes or is asked for, so as not to fight a reader who scrolls. */
  #follow(row) {
    if (!row || row === this.#followed) return;
    this.#followed = row;
    const frame = byId("source");
    const offset = row.offsetTop - frame.scrollTop;
    if (offset < 2 * row.offsetHeight || offset > frame.clientHeight - 2 * row.offsetHeight) {
      frame.scrollTop = row.offsetTop - frame.clientHeight / 2;
    }
  }

  #build(core) {
    this.#core = core;
    const costs = new Map(
      core.lines.map(([file, line, work, wait]) => [lineKey({ file, line }), { work, wait }]),
    );
    const most = core.lines.reduce((largest, [, , work]) => Math.max(largest, work), 1);
    const blamed = new Set(run.diagnostics.map(lineKey));
    const recorded = new Set(run.instructions.map(lineKey));
    const files = run.sources.map(({ file, lines, omitted }) => {
      const name = omitted ? `${file} (${plural(omitted, "line")} left out)` : file;
      const heading = tableRow("th", ["work", "wait", "", "", name]);
      const rows = lines.map(([line, text]) => {
        const key = lineKey({ file, line });
        const row = this.#row(file, line, text, costs.get(key) ?? (recorded.has(key) ? {} : null), most);
        row.classList.toggle("blamed", blamed.has(key));
        this.#rows.set(key, row);
        return row;
      });
      return element("tbody", {}, heading, rows);
    });
    byId("source").replaceChildren(
      files.length
        ? element("table", {}, files)
        : element("p", { class: "tab muted" }, "This program has no source text."),
    );
  }

  #row(file, line, text, cost, most) {
    const comment = text.search(COMMENTS[file.split(".").at(-1)] ?? /\/\//);
    const code = comment < 0 ? text : text.slice(0, comment);
    const indent = code.slice(0, code.length - code.trimStart().length);
    const remark = comment < 0 ? "" : `${code.trim() && " "}${text.slice(comment).trimStart()}`;
    return element(
      "tr",
      cost ? { class: "ran", title: "Run to this line", ...pressable(() => runToLine(file, line)) } : {},
      element(
        "td",
        { class: "cost work", "--share": percent((cost?.work ?? 0) / most) },
        cost?.work && number(cost.work),
      ),
      element("td", { class: "cost" }, cost?.wait && number(cost.wait)),
      element("td", { class: "marks" }),
      element("td", { class: "number" }, `${line}`),
      element(
        "td",
        {},
        element("span", { class: "indent" }, indent),
        code.trim(),
        element("span", { class: "comment" }, remark),
      ),
    );
  }
}
