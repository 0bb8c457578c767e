import pytest

from tensix_sim import BadInput, simulate
from tensix_sim.chip import FloorPlan, load_chip, meaning, preset_names


def chip_file(tmp_path, data):
    path = tmp_path / "mine.toml"
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("name", preset_names())
def test_every_parameter_has_a_unit_and_a_source(name):
    chip = load_chip(name)
    assert all(key.startswith("sfpu_20") for key in chip.parameters.keys() ^ load_chip().parameters.keys())
    for key, parameter in chip.parameters.items():
        assert meaning(key).unit and parameter.source, key
        assert (parameter.grade == "fitted") == parameter.source.startswith("fitted"), key
    assert chip.with_parameters(chip.parameters) == chip  # every value is one that a user could set


def test_a_chip_file_of_schema_1_loads_as_people_save_it(tmp_path):
    text = (
        'schema = 1\nbase = "Blackhole"\n"l1.bytes" = 1_000_000\n[sfpu]\nexp = 100\n'
        '[noc]\nbytes_per_cycle = { value = 128, grade = "guess", source = "a rumour" }\n'
    )
    chip = load_chip(chip_file(tmp_path, b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()))
    assert (chip.name, chip.arch, chip["clock.mhz"]) == ("mine", "blackhole", 1350)
    assert (chip["l1.bytes"], chip["sfpu.exp"], chip["noc.bytes_per_cycle"]) == (1_000_000, 100, 128)
    assert chip.parameters["noc.bytes_per_cycle"].source == "a rumour"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (b"[sfpu]\nepx = 1", "sfpu.exp"),
        (b"[dram]\nbanks = -2", "whole number"),
        (b"[dram]\nbanks = true", "whole number"),
        (b"", "empty"),
        pytest.param(b"l1.bytes = " + b"9" * 5000, "digits", id="5,000 digits"),
        pytest.param(b"l1.bytes = 0x" + b"f" * 5000, "so large", id="5,000 hex digits"),
        pytest.param(b"[a" + b".a" * 100_000 + b"]", "dots", id="a deep table"),
        (b"[a.b.c.d]\ne = 1", "nested"),
        (b"base = [1]", "quotes"),
        (b"schema = 2", "upgrade"),
        (b"base = 'wormhol'", "wormhole"),
        (b"[sfpu\nexp", "line 1"),
        (b"dst.tiles = 6", "multiple of 4"),
        (b"grid.fused_rows = [6]", "grid.worker_rows"),
    ],
)
def test_a_bad_chip_file_is_explained(tmp_path, text, said):
    with pytest.raises(BadInput, match=said):
        load_chip(chip_file(tmp_path, text))


@pytest.mark.parametrize("mode", [{}, {"approx": True}, {"sfpu_library": "ttnn-0.63"}, {"precision": "fp32"}])
def test_an_sfpu_override_holds_in_every_library_and_mode(mode):
    def busy(cost):
        result = simulate("exp", defines={"rows": 32, "cols": 128}, overrides={"sfpu.exp": cost}, **mode)
        return result.summary.threads["math"].busy

    assert busy(1100) - busy(1000) == 4 * 100


def test_fused_off_rows_move_the_cores_and_shrink_the_grid():
    chip = load_chip("wormhole", {"grid.fused_rows": "[1, 2, 7]"})
    assert chip.grid == (8, 7)
    assert FloorPlan(chip).core(4, 0) == (6, 3)


def test_each_noc_goes_its_own_way_round():
    plan = FloorPlan(load_chip())

    def routers(noc, source, target):
        *links, inward = map(plan.link, plan.route(noc, source, target))
        assert inward is None
        return [link[2] for link in links]

    assert routers(0, (8, 1), (1, 2)) == [(9, 1), (0, 1), (1, 1), (1, 2)]
    assert routers(1, (1, 1), (9, 11)) == [(1, 0), (1, 11), (0, 11), (9, 11)]


def test_a_run_says_when_it_leans_on_a_guess_or_a_far_chip(tmp_path):
    small = {"defines": {"rows": 32, "cols": 512}, "timing_only": True}
    assert simulate("exp", **small).trace.notes == []
    guessed = chip_file(tmp_path, b'sfpu.exp = { value = 700, grade = "guess" }')
    assert "guess: sfpu.exp" in simulate("exp", chip=guessed, **small).trace.notes[0]
    assert "dram.banks" in simulate("exp", overrides={"dram.banks": 2}, **small).trace.notes[0]


def test_overrides_take_numbers_as_people_type_them_and_are_all_reported():
    typed = {
        "speed.dram": ".5",
        "l1.bytes": "0x100000",
        "clock.mhz": "1_200",
        "speed.noc": "Inf",
        "sfpu.log": "9",
    }
    config = simulate("exp", overrides=typed, reference=True).config
    assert list(config["overrides"].values()) == [0.5, 1 << 20, 1200, "inf", 9]


def test_a_month_selects_the_nearest_dated_sfpu_costs():
    today, old = load_chip("n300"), load_chip("n300", {"software.month": 202601, "sfpu.recip": 7})
    assert (old["sfpu.exp"], old["sfpu.recip"]) == (today["sfpu_2026_02.exp"], 7)
    assert old["sfpu.silu"] == today["sfpu.silu"]
    with pytest.raises(BadInput, match="already has the SFPU costs of 202601"):
        load_chip(old, {"software.month": 202610})
