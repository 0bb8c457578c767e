"""Where in Dst a load or a store goes: the thread's offset, its counter and its address modifiers."""

from collections import defaultdict

from tensix_sim.cxx.sfpi.ops import Dialect

_OFFSET = 1  # the setting that holds the first row of the tile
_ROWS, _ROWS_IN_A_TILE = 1024, 64


class Addressing:
    def __init__(self, settings: defaultdict[str | int, int], dialect: Dialect) -> None:
        self._settings, self._dialect = settings, dialect

    def access(self, word: int) -> tuple[int, int]:
        """The slot and the vector of a load or a store, which then moves the counter on."""
        settings, dialect = self._settings, self._dialect
        row = settings[_OFFSET] + (settings["row"] + word) % _ROWS
        modifier = (word & 0xFFFF) >> dialect.modifier_shift
        if dialect.modifier_base and (settings[dialect.modifier_base] or settings["bias"]):
            modifier += 4
        step, bias = settings[dialect.first_modifier + modifier], settings[dialect.first_bias + modifier]
        if step & 0x800:
            self._set(0)
        elif step & 0x1400:
            self._set(settings["row" if step & 0x1000 else "saved row"] + step)
        else:
            settings["row"] = (settings["row"] + step) % _ROWS
        if bias:
            settings["bias"] = 0 if bias & 16 else settings["bias"] ^ bool(bias & 3)
        return row // _ROWS_IN_A_TILE, row % _ROWS_IN_A_TILE // 2

    def set_counter(self, word: int) -> None:
        from_row, from_saved, rows = word >> 21 & 1, word >> 20 & 1, word >> 14 & 15
        if word & 4 or from_row:
            self._set(
                rows + (self._settings["row"] if from_row else self._settings["saved row"] * from_saved)
            )

    def step_counter(self, word: int) -> None:
        if word >> 20 & 1:
            self._set(self._settings["saved row"] + (word >> 14 & 15))
        else:
            self.advance(word >> 14 & 15)

    def advance(self, rows: int) -> None:
        self._settings["row"] = (self._settings["row"] + rows) % _ROWS

    def _set(self, row: int) -> None:
        self._settings["row"] = self._settings["saved row"] = row % _ROWS
