"""Arguments, printing, zones, polling and source lines, as kernels use them."""

import os

import pytest

from tensix_sim import BadInput, simulate
from tensix_sim import metal as tt
from tensix_sim.cxx import toolchain
from tests.cxx.kit import alone, first_error, marked_line, reader_program, said, saved

pytestmark = pytest.mark.usefixtures("no_vendor")


def test_arguments_of_every_kind_reach_the_cores_that_they_are_for(tmp_path):
    (tmp_path / "more").mkdir()
    saved(tmp_path / "more", "constexpr int kFromHeader = 9;", "more.h")
    source = """
        #include "api/debug/dprint.h"
        #include "more.h"
        void kernel_main() {
            DPRINT("{} {} {} ", get_compile_time_arg_val(1), get_named_compile_time_arg_val("n"), TWICE(3));
            DPRINT("{} {} {}\\n", get_arg_val<int>(0), get_common_arg_val<float>(0), kFromHeader);
        }"""
    program = reader_program(
        saved(tmp_path, source),
        (2, 2),
        compile_args=[0, 4],
        named_args={"n": 5},
        defines={"TWICE(x)": "(2 * x)"},
        runtime_args=lambda core: [-core.index],
        common_args=[0x3FC00000],
        include=tmp_path / "more",
        cores=lambda core: core.x == 1,
    )
    assert simulate(program).printed == ["(1, 0) reader: 4 5 6 -1 1.5 9", "(1, 1) reader: 4 5 6 -3 1.5 9"]


def test_both_forms_of_dprint(tmp_path):
    source = """
        #include "api/debug/dprint.h"
        void kernel_main() {
            DPRINT("{1} {0:#06x} {2:.2f} {{}} {3}\\n", 255, "text", 0.125f, true);
            DPRINT << "old " << HEX() << 255 << " " << FIXED() << SETPRECISION(1) << BF16(0x4040) << ENDL();
            DPRINT_DATA0("only the writer\\n");
            DPRINT("unended");
        }"""
    assert alone(saved(tmp_path, source))[0] == ["text 0x00ff 0.12 {} true", "old ff 3.0", "unended"]


def test_a_zone_spans_its_scope(tmp_path):
    source = """
        void kernel_main() {
            riscv_wait(500);
            { DeviceZoneScopedN("inner"); riscv_wait(1000); }
            riscv_wait(500);
        }"""
    trace = simulate(reader_program(saved(tmp_path, source)), trace=True).trace
    events = zip(trace.events.instruction, trace.events.start, strict=True)
    begins, ends = (start for number, start in events if trace.instructions[number].kind == "Zone")
    assert 1000 <= ends - begins < 1010


POLLS = """
    #include "api/debug/dprint.h"
    void kernel_main() {
        auto* flag = reinterpret_cast<volatile uint32_t*>(get_semaphore(0));
        if (get_absolute_logical_x() == 0) {
            riscv_wait(50000);
            const uint64_t far = get_noc_addr(get_arg_val<uint32_t>(0), get_arg_val<uint32_t>(1), 0);
            if (get_arg_val<uint32_t>(2)) noc_semaphore_inc(far | get_semaphore(0), 7);
            noc_async_atomic_barrier();
        } else {
            while (*flag == 0) {}  // here
            DPRINT("{}\\n", +*flag);
        }
    }"""


def polling(path, signals):
    program = reader_program(path, (2, 1), runtime_args=[*tt.worker_core(1, 0), signals])
    program.semaphore("flag")
    return program


def test_a_polled_pointer_is_a_wait(tmp_path):
    path = saved(tmp_path, POLLS)
    result = simulate(polling(path, signals=True), trace=True)
    assert (said(result), result.diagnostics) == (["7"], [])
    assert result.cycles > 50_000
    assert len(result.trace.events.start) < 30
    found = first_error(polling(path, signals=False))
    assert (found.code, found.line) == ("deadlock", marked_line(path))


def test_index_arithmetic_costs_cycles(tmp_path):
    source = """
        void kernel_main() {
            uint32_t index = 0xFFFFFFFF;
            for (uint32_t lap = get_arg_val<uint32_t>(0); lap > 0; --lap) index = ~(index % (lap + 2));
            noc_semaphore_set(reinterpret_cast<uint32_t*>(get_write_ptr(0)), index);
        }"""
    path = saved(tmp_path, source)
    few, many = (simulate(reader_program(path, runtime_args=[laps])).cycles for laps in (100, 200))
    assert 33 < (many - few) / 100 < 45  # a division of 32 bits, and a few more instructions


@pytest.mark.parametrize("inlining", ["always_inline", "noinline"])
def test_a_finding_names_the_helper_and_its_caller(inlining, tmp_path):
    helper = saved(
        tmp_path, f"[[gnu::{inlining}]] inline void take() {{\n cb_wait_front(0, 1);\n}}", "help.h"
    )
    path = saved(tmp_path, '#include "help.h"\nvoid kernel_main() {\n\n    take();  // here\n}')
    found = first_error(reader_program(path))
    assert (found.code, found.file, found.line) == ("deadlock", str(helper), 2)
    assert (str(path), marked_line(path)) in [(each.file, each.line) for each in found.related]


def test_a_file_as_people_save_it_gives_the_same_line(tmp_path):
    folder = tmp_path / "my kernels #1 $é"
    folder.mkdir()
    path = folder / "a kernel.cpp"
    path.write_bytes("\ufeff// größe\r\nvoid kernel_main() {\r\n    ASSERT(1 > 2);\r\n}".encode())
    found = first_error(reader_program(path))
    assert (found.code, found.file, found.line) == ("assertion-failed", str(path), 3)


def test_a_build_is_reused_until_a_file_that_it_read_changes(tmp_path, monkeypatch):
    header = saved(tmp_path, "#define N 1", "n.h")
    source = '#include "api/debug/dprint.h"\n#include "n.h"\nvoid kernel_main() { DPRINT("{}", N); }'
    path = saved(tmp_path, source)
    assert alone(path)[0] == ["1"]
    with monkeypatch.context() as patch:
        patch.setattr(toolchain, "run", None)
        os.utime(path)
        assert alone(path)[0] == ["1"]
    header.write_text("#define N 2")
    assert alone(path)[0] == ["2"]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"compile_args": [1 << 32]}, "does not fit 32 bits"),
        ({"runtime_args": [[1, 2]]}, "a list inside the list"),
        ({"runtime_args": lambda core: 5}, "must be a list"),
        ({"common_args": [1.5]}, "common_args"),
        ({"defines": {"A B": 1}}, "not the name of a macro"),
        ({"cores": [(5, 5)]}, "not a core of the 1x1 grid"),
        ({"include": "nowhere"}, "not a folder"),
        ({"runtime_args": range(5000)}, "limit of 4,096"),
    ],
)
def test_wrong_arguments_are_refused(keywords, words, tmp_path_factory):
    path = saved(tmp_path_factory.getbasetemp(), "void kernel_main() {}", "empty.cpp")
    with pytest.raises(BadInput, match=words):
        simulate(reader_program(path, **keywords))
