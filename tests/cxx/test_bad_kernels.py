"""Whatever a kernel does wrong is a finding at its line, and nothing reaches the host."""

import pytest

from tensix_sim import BadInput, check, simulate
from tensix_sim.cxx import progress, toolchain
from tensix_sim.machine import live
from tests.cxx.kit import first_error, marked_line, reader_program, saved

pytestmark = pytest.mark.usefixtures("no_vendor")

# One build serves them all: the first argument chooses the fault, and each line ends in its code.
FAULTS = """
    #include "api/dataflow/dataflow_api.h"
    #include "api/debug/dprint.h"
    #define CALLED [[gnu::noinline]]
    template <typename T = uint32_t> volatile T& at(uint32_t address) { return *(volatile T*)address; }
    CALLED int deeper(int n) { volatile int a[8] = {n}; return deeper(n + 1) + a[0]; }  // stack-overflow
    CALLED int large(int n) { volatile int all[4096]; all[n] = n; return all[n]; }  // stack-overflow
    CALLED int forgets(int n) { if (n > 99) return at(n); }  // undefined-behaviour
    CALLED void smash(volatile int* a, int n) { for (int i = 0; i < n; ++i) a[i] = 7; }
    CALLED void overruns(int n) { volatile int few[2]; smash(few, n); }  // wild-pointer
    void kernel_main() {
        const uint32_t fault = get_arg_val<uint32_t>(0), page = get_write_ptr(0);
        if (fault == 0) deeper(0);
        if (fault == 1) large(fault);
        if (fault == 2) at(page) = forgets(fault);
        if (fault == 3) overruns(fault + 1);
        if (fault == 4) get_arg_val<uint32_t>(1);  // argument-out-of-range
        if (fault == 5) get_common_arg_val<uint32_t>(0);  // argument-out-of-range
        if (fault == 6) at(page) = ((uint32_t*)get_arg_addr(0))[fault];  // argument-out-of-range
        if (fault == 7) at(0x40000000) = 1;  // wild-pointer
        if (fault == 8) DPRINT("{}", +at(MEM_END));  // wild-pointer
        if (fault == 9) at(page + 2) = 1;  // misaligned-access
        if (fault == 10) ((void (*)())page)();  // wild-pointer
        if (fault == 11) while (true) {}  // endless-loop
        if (fault == 12) for (volatile uint8_t i = 0; i < 300; i = i + 1) {}  // endless-loop
        if (fault == 13) for (uint32_t i = 1; i != 0; i += 2) asm volatile("" :: "r"(i));  // endless-loop
        if (fault == 14) while (true) noc_async_read_barrier();  // endless-loop
        if (fault == 15) ASSERT(fault < 15);  // assertion-failed
        if (fault == 16) asm volatile("li a7, 93; ecall" ::: "a7");  // core-halted
        if (fault == 17) cb_reserve_back(5, 1);  // no-such-buffer
        if (fault == 18) noc_async_read(get_noc_addr(0, 0, page), page, 32);  // no-such-core
        if (fault == 19) DPRINT("{} and {}", 1);  // bad-argument
        if (fault == 20) *tensix_sim::mailbox(1) = 1;  // wrong-kernel
        if (fault == 21) while (at(get_semaphore(0)) + at(get_semaphore(1)) == 0) {}  // endless-loop
        if (fault == 22) for (uint32_t i = 0; fault; ++i) at(page) = i;  // endless-loop
    }
"""
EXPECTED = [
    (number, text.rpartition("// ")[2])
    for number, text in enumerate(FAULTS.lstrip("\n").split("\n"), 1)
    if "// " in text
]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("faults"), FAULTS.replace("MEM_END", str(1464 * 1024)))


@pytest.mark.parametrize("fault", range(len(EXPECTED)))
def test_a_fault_is_found_at_its_line(fault, faulty, monkeypatch):
    monkeypatch.setattr(progress, "MAX_SILENT_LAPS", 1 << 16)
    monkeypatch.setattr(progress, "MAX_FRUITLESS_LAPS", 1 << 12)
    monkeypatch.setattr(live, "MAX_LIVE_INSTRUCTIONS", 1 << 15)
    program = reader_program(faulty, runtime_args=[fault])
    program.semaphore("one")
    program.semaphore("two")
    found = first_error(program)
    assert (found.file, found.line, found.code) == (str(faulty), *EXPECTED[fault])


REFUSALS = [
    ("int x = 1 +;  // here", "compile-error", "expected expression"),
    ("noc_async_raed(0, 0, 0);  // here", "compile-error", "did you mean 'noc_async_read'"),
    ("get_compile_time_arg_val(2);  // here", "compile-error", "no compile-time argument"),
    ('constexpr auto n = get_named_compile_time_arg_val("n");  // here', "compile-error", "of this name"),
    ('get_named_compile_time_arg_val("n");  // here', "compile-error", "of this name"),
    ('#include "nowhere.h"  // here', "compile-error", "nowhere.h"),
    ('void* fopen(const char*, const char*); fopen("secret", "r");  // here', "compile-error", "fopen"),
    ("volatile auto* p = new int[9]; *p = 1;  // here", "compile-error", "operator new"),
    ("*(volatile int*)0xFFB121B0 = 1;  // here", "unsupported-call", "0xffb121b0"),
    ('asm volatile(".word 0xC0002573" ::: "a0");  // here', "unsupported-call", "0xc0002573"),
    ("TT_SIM_CALL(Program);  // here", "unsupported-call", "Program"),
]


@pytest.mark.parametrize(("statement", "code", "words"), REFUSALS)
def test_what_cannot_run_is_bad_input_at_its_line(statement, code, words, tmp_path):
    path = saved(tmp_path, f"void kernel_main() {{\n    {statement}\n}}\n")
    with pytest.raises(BadInput) as error:
        simulate(reader_program(path, compile_args=[1, 2]))
    found = error.value.diagnostics[0]
    assert (found.code, found.file, found.line) == (code, str(path), marked_line(path))
    assert words in str(found)


def test_a_file_with_no_entry_point_says_so(tmp_path):
    path = saved(tmp_path, "int main() {}\n")
    with pytest.raises(BadInput, match="has no kernel_main") as error:
        check(reader_program(path))
    assert error.value.diagnostics[0].file == str(path)


def test_without_the_extra_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain, "find_spec", lambda name: None)
    monkeypatch.setattr(toolchain, "zig_folder", toolchain.zig_folder.__wrapped__)
    monkeypatch.setattr(toolchain, "identity", toolchain.identity.__wrapped__)
    with pytest.raises(BadInput, match=r"pip install .*\[cxx\]"):
        simulate(reader_program(saved(tmp_path, "void kernel_main() {}")))
