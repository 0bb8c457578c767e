// The dialog with a tile's values.

const TILE_SIDE = 32;
const TILE_MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

function inFull(value) {
  return Object.is(value, -0) ? "-0" : `${Number(value.toPrecision(9))}`.replace("Infinity", "inf");
}

function inShort(value, largest) {
  const size = Math.abs(value);
  if (!Number.isFinite(value) || (Number.isInteger(value) && size < 1000)) return inFull(value);
  return size >= 1000 || largest < 0.1 ? value.toExponential(1) : value.toFixed(size < 10 ? 2 : 0);
}

class TileDialog {
  #values = [];
  #cells = [];
  #chosen = [0, 0];

  constructor() {
    byId("all-digits").addEventListener("change", () => this.#drawValues());
    byId("tile").addEventListener("keydown", (press) => {
      const move = TILE_MOVES[press.key];
      if (!move || !this.#values.length) return;
      press.preventDefault();
      this.#choose(...this.#chosen.map((at, axis) => clamp(at + move[axis], 0, TILE_SIDE - 1)));
    });
  }

  show(store, page) {
    const { tile } = store.cell(page, state.time);
    const [maker, kept] = [run.instructions[tile.instruction], tile.value >= 0];
    const about = kept
      ? "Click a number, or use the arrow keys, for its digits."
      : run.absences.at(tile.value);
    byId("tile-title").textContent =
      `${store.name}[${page}] holds ${tile.label} at cycle ${number(state.time)}`;
    byId("tile-about").textContent = `From ${maker.text} at ${lineName(maker)}. ${about}`;
    for (const part of [byId("tile-element"), byId("tile-values"), byId("all-digits").parentElement]) {
      part.hidden = !kept;
    }
    const bytes = Uint8Array.from(atob(run.tiles[tile.value] ?? ""), (letter) => letter.charCodeAt(0));
    const view = new DataView(bytes.buffer);
    this.#values = Array.from({ length: bytes.length / 4 }, (_, index) => view.getFloat32(4 * index, true));
    this.#chosen = [0, 0];
    this.#drawValues();
    update({ playing: false });
    byId("tile").showModal();
  }

  #drawValues() {
    if (!this.#values.length) return byId("tile-values").replaceChildren();
    const largest = Math.max(...this.#values.filter(Number.isFinite).map(Math.abs)) || 1;
    this.#cells = this.#values.map((value, index) =>
      element(
        "td",
        {
          "--tone": `var(--${value < 0 ? "input" : "tile"})`,
          "--share": percent(0.5 * Math.min(Math.abs(value) / largest || 0, 1)),
          title: inFull(value),
          onclick: () => this.#choose(Math.floor(index / TILE_SIDE), index % TILE_SIDE),
        },
        byId("all-digits").checked ? inFull(value) : inShort(value, largest),
      ),
    );
    const indexes = [...Array(TILE_SIDE).keys()];
    const rows = indexes.map((row) =>
      element(
        "tr",
        {},
        element("th", {}, `${row}`),
        this.#cells.slice(row * TILE_SIDE, (row + 1) * TILE_SIDE),
      ),
    );
    byId("tile-values").replaceChildren(
      element("table", {}, tableRow("th", ["", ...indexes.map(String)]), rows),
    );
    this.#choose(...this.#chosen);
  }

  #choose(row, column) {
    const index = row * TILE_SIDE + column;
    this.#chosen = [row, column];
    byId("tile").querySelector(".chosen")?.classList.remove("chosen");
    this.#cells[index].classList.add("chosen");
    this.#cells[index].scrollIntoView({ block: "nearest", inline: "nearest" });
    setText(byId("tile-element"), `Row ${row}, column ${column}: ${inFull(this.#values[index])}`);
  }
}

const tileDialog = new TileDialog();
