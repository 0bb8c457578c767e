"""The RISC-V core computes what the specification says, in the cycles that the pipeline's documents give."""

from itertools import product

import numpy as np
import pytest

from tensix_sim.chip import load_chip
from tensix_sim.chip.parameters import Parameter
from tests.cxx.kit import alone, saved

pytestmark = pytest.mark.usefixtures("no_vendor")

EDGES = [0, 1, 2, 7, 31, 33, 0x7FFFFFFF, 0x80000000, 0x80000001, 0xFFFFFFF9, 0xFFFFFFFF, 0x12345678]


def signed(word):
    return int(np.uint32(word).view(np.int32))


def towards_zero(a, b):
    return int(a / b)  # exact: a double holds any 32-bit quotient's integer part


SPECIFICATION = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "sll": lambda a, b: a * 2 ** (b % 32),
    "srl": lambda a, b: a // 2 ** (b % 32),
    "sra": lambda a, b: signed(a) // 2 ** (b % 32),
    "slt": lambda a, b: signed(a) < signed(b),
    "sltu": lambda a, b: a < b,
    "mul": lambda a, b: a * b,
    "mulh": lambda a, b: signed(a) * signed(b) // 2**32,
    "mulhsu": lambda a, b: signed(a) * b // 2**32,
    "mulhu": lambda a, b: a * b // 2**32,
    "div": lambda a, b: towards_zero(signed(a), signed(b)) if b else -1,
    "divu": lambda a, b: a // b if b else -1,
    "rem": lambda a, b: int(np.fmod(signed(a), signed(b))) if b else a,
    "remu": lambda a, b: a % b if b else a,
}
IMMEDIATES = {"addi": "add", "andi": "and", "ori": "or", "xori": "xor", "slti": "slt", "sltiu": "sltu"}
SHIFTS = {"slli": "sll", "srli": "srl", "srai": "sra"}
BRANCHES = {
    "beq": lambda a, b: a == b,
    "bne": lambda a, b: a != b,
    "blt": lambda a, b: signed(a) < signed(b),
    "bge": lambda a, b: signed(a) >= signed(b),
    "bltu": lambda a, b: a < b,
    "bgeu": lambda a, b: a >= b,
}


def test_every_instruction_on_edge_values(tmp_path):
    cases = [(f"{name} %0, %1, %2", rule) for name, rule in SPECIFICATION.items()]
    for table, constants in ((IMMEDIATES, (-2048, -1, 0, 2047)), (SHIFTS, (0, 1, 31))):
        for (name, like), constant in product(table.items(), constants):
            rule = SPECIFICATION[like]
            cases.append((f"{name} %0, %1, {constant}", lambda a, _, r=rule, c=constant: r(a, c % 2**32)))
    cases += [(f"li %0, 1; {name} %1, %2, 2f; li %0, 0; 2:", rule) for name, rule in BRANCHES.items()]
    for load, size, is_signed in (("lb", 1, True), ("lbu", 1, False), ("lh", 2, True), ("lhu", 2, False)):
        text = f"sw %2, 0(%3); s{load[1]} %1, 2(%3); {load} %0, 2(%3)"
        cases.append(
            (
                text,
                lambda a, _, n=size, s=is_signed: int.from_bytes(
                    a.to_bytes(4, "little")[:n], "little", signed=s
                ),
            )
        )
    cases.append(("sw %2, 0(%3); sb %1, 1(%3); lw %0, 0(%3)", lambda a, b: b & ~0xFF00 | (a & 0xFF) << 8))
    body = "".join(
        f'asm volatile("{text}" : "=&r"(r) : "r"(a), "r"(b), "r"(&cell) : "memory"); DPRINT("{{}} ", r);\n'
        for text, _ in cases
    )
    source = f"""#include "api/debug/dprint.h"
        void kernel_main() {{
            for (int pair = 0; pair < {len(EDGES) ** 2}; ++pair) {{
                uint32_t a = get_arg_val<uint32_t>(pair / {len(EDGES)}), r, cell;
                uint32_t b = get_arg_val<uint32_t>(pair % {len(EDGES)});
                {body} DPRINT("\\n");
            }}
        }}"""
    lines, _ = alone(saved(tmp_path, source), EDGES)
    for (a, b), line in zip(product(EDGES, EDGES), lines, strict=True):
        got = dict(zip((text for text, _ in cases), map(int, line.split()), strict=True))
        assert got == {text: int(rule(a, b)) % 2**32 for text, rule in cases}, (a, b)


def test_the_language_calls_switches_constructors_and_wide_or_real_numbers(tmp_path):
    source = """
        #include "api/debug/dprint.h"
        [[gnu::noinline]] int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
        [[gnu::noinline]] static int
        many(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) {
            return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
        }
        struct Doubled { int value = 2 * get_arg_val<int>(0); } doubled;
        struct Shape { virtual int sides() const = 0; };
        struct Square : Shape { int sides() const override { return 4; } };
        void kernel_main() {
            const int n = get_arg_val<int>(0);
            DPRINT("{} {}\\n", fibonacci(n), doubled.value);
            DPRINT("{}\\n", many(n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7, n + 8, n + 9));
            for (int i = n; i < n + 7; ++i) {
                switch (i % 7) {
                    case 0: DPRINT("a"); break;
                    case 1: DPRINT("b{}", i); break;
                    case 2: DPRINT("c{}", -i); break;
                    case 3: DPRINT("d"); [[fallthrough]];
                    case 4: DPRINT("e"); break;
                    case 5: DPRINT("f{}", 'x'); break;
                    default: DPRINT("g");
                }
            }
            Square square;
            Shape* volatile shape = &square;
            std::array<int, 40> sorted;
            for (int i = 0; i < 40; ++i) sorted[i] = i * n % 41;
            std::ranges::make_heap(sorted);
            DPRINT("\\n{} {}\\n", shape->sides(), sorted[0]);
            DPRINT("{} {} {}\\n", (uint64_t{1} << 50) / n, n / 4.0f, std::sqrt(float(n * n)));
        }"""
    lines, _ = alone(saved(tmp_path, source), [15])
    many = sum((weight + 1) * (15 + weight) for weight in range(10))
    largest = max(i * 15 % 41 for i in range(40))
    assert lines == ["610 30", str(many), "b15c-16deefxga", f"4 {largest}", f"{2**50 // 15} 3.75 15"]


STRETCHES = {
    "three additions": ("addi t0, t0, 1; addi t0, t0, 1; addi t0, t0, 1", lambda risc: 3),
    "a product that is not used": ("mul t0, t1, t1; addi t2, t2, 1", lambda risc: risc["multiply"] + 1),
    "a product that is": ("mul t0, t1, t1; addi t0, t0, 1", lambda risc: risc["multiply_latency"] + 1),
    "a load that is not used": ("lw t0, 0(sp); addi t1, t1, 1", lambda risc: 2),
    "a load that is": ("lw t0, 0(sp); addi t0, t0, 1", lambda risc: risc["local_load"] + 1),
    "a division by one": ("li t0, -1; li t1, 1; divu t0, t0, t1", lambda risc: 2 + risc["divide_trivial"]),
    "a small division": ("li t0, 9; li t1, 3; divu t0, t0, t1", lambda risc: 2 + risc["divide_least"]),
    "a large division": ("li t0, -1; li t1, 3; remu t0, t0, t1", lambda risc: 2 + risc["divide_most"]),
    "a loop of ten": ("li t0, 10; 2: addi t0, t0, -1; bnez t0, 2b", lambda risc: 21 + risc["mispredict"]),
}


@pytest.mark.parametrize("name", ["wormhole", "blackhole", "changed"])
def test_cycles_follow_the_pipelines_parameters(name, tmp_path):
    changes = {"multiply": 5, "multiply_latency": 9, "local_load": 4, "mispredict": 7, "divide_most": 30}
    chip = load_chip(name.replace("changed", "wormhole"))
    if name == "changed":
        chip = chip.with_parameters({f"risc.{key}": Parameter(value) for key, value in changes.items()})
    body = "".join(
        f'asm volatile("{text}" ::: "t0", "t1", "t2"); noc_async_read_barrier();\n'
        for text, _ in STRETCHES.values()
    )
    _, cycles = alone(
        saved(tmp_path, f"void kernel_main() {{ riscv_wait(1); noc_async_read_barrier();\n{body} }}"),
        chip=chip,
    )
    risc = {key.removeprefix("risc."): chip[key] for key in chip.parameters if key.startswith("risc.")}
    assert dict(zip(STRETCHES, cycles[1:], strict=False)) == {
        name: rule(risc) for name, (_, rule) in STRETCHES.items()
    }
