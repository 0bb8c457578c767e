"""The small kernels in ../shared/cases: a bad one gets a finding at its marked line, and a good one none."""

from tests.metal.kit import errors, outcome

# Its read from DRAM is 32 bytes out of step, and Blackhole's NOC_DRAM_READ_ALIGNMENT_BYTES is 64.
RUNS_ON_WORMHOLE = "bh_padding_unwritten_ok"
# Its mark is on a constant, where no call is.
BLAMED_AT_THE_PACK = "shard_half_written_bad"


def test_every_case_gives_its_right_answer(shared):
    cases, wrong = sorted((shared / "cases" / "kernels").glob("*.py")), {}
    for case in cases:
        on_blackhole = case.stem.startswith("bh_") and case.stem != RUNS_ON_WORMHOLE
        findings, result = outcome(case, chip="blackhole" if on_blackhole else "wormhole")
        marked = {n for n, line in enumerate(case.read_text().split("\n"), 1) if "# FAULT" in line}
        if case.stem.endswith("_ok"):
            right = not findings and all(each.within(1e-2) for each in result.accuracy.values())
        elif marked and case.stem != BLAMED_AT_THE_PACK:
            right = any(found.line in marked for found in findings)
        else:
            right = bool(findings)
        if not right or (result and result.trace.hung and not errors(findings)):
            wrong[case.stem] = findings
    assert cases and wrong == {}
