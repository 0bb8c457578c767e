"""Random row programs, drawn with any `random.Random`."""

import math

import numpy as np

from tensix_sim import isa

WIDTHS = (1, 2, 7, 15, 16, 17, 31, 32, 33, 40, 64, 65, 96, 100, 128, 256, 257, 300, 600)
EXACT_FUNCTIONS = ("relu", "neg", "f16", "abs")
SMOOTH_FUNCTIONS = ("silu", "sigmoid", "softplus", "gelu", "gelutanh", "tanh", "erf")
OPERATORS = (*("add", "sub", "mul") * 3, "div", "max", "min", "eq", "ne", "lt", "le", "gt", "ge")
INTEGERS = ("int32", "uint32", "uint16", "uint8", "int8")


class Draft:
    """A program that grows one instruction at a time. With `exact`, it keeps within fp32's promise."""

    def __init__(self, random, exact=True, formats=("fp32",), widths=WIDTHS):
        self.random, self.exact, self.formats, self.widths = random, exact, formats, widths
        self.rows = random.choice((1, 2, 6, 31, 32, 33, 48, 64, 70, 96, 120, 330))
        self.groups = self.pick((), (math.gcd(self.divisor(), 12),))
        self.declarations, self.body, self.shapes = [], [], {}
        self.vectors, self.scalars = {}, []

    def pick(self, *choices):
        return self.random.choice(choices)

    def divisor(self):
        return self.pick(*(count for count in range(1, self.rows + 1) if self.rows % count == 0))

    def tensor(self, role, *shape, fmt=None, default=""):
        name = f"t{len(self.declarations)}"
        self.declarations.append(f".{role} {name} {fmt or self.pick(*self.formats)} {list(shape)} {default}")
        self.shapes[name] = shape
        return name

    def new_vector(self, mnemonic, length, *operands):
        name = f"v{self.random.randrange(12)}"
        if name in operands or name in self.vectors:  # keeps registers that a caller has already chosen
            name = f"v{12 + len(self.body)}"
        self.body.append(f"{mnemonic} {', '.join((name, *operands))}")
        self.vectors[name] = length
        return name

    def new_scalar(self, mnemonic, *operands):
        self.scalars.append(f"s{len(self.scalars)}")
        self.body.append(f"{mnemonic} {', '.join((self.scalars[-1], *operands))}")
        return self.scalars[-1]

    def vector(self, length=None):
        """A register of that length, more likely a recent one, or else a new load."""
        held = [name for name, size in self.vectors.items() if length in (None, size)]
        if held and self.random.random() < 0.8:
            return self.pick(held[-1], self.pick(*held))
        length = length or self.pick(*self.widths)
        rows = self.pick((self.rows,), (self.rows,), (), (self.divisor(),))
        return self.new_vector("load", length, self.tensor("input", *rows, length))

    def scalar(self):
        if self.scalars and self.random.random() < 0.7:
            return self.pick(self.scalars[-1], self.pick(*self.scalars))
        if self.pick(True, False):
            return self.new_scalar("const", str(self.pick(0.5, -1.25, 3, 0.1, 0)))
        return self.new_scalar("load", self.tensor("input", self.pick(self.rows, self.divisor()), 1))

    def add_instruction(self):
        a = self.vector()
        n, operator = self.vectors[a], self.pick(*OPERATORS)
        function = self.pick(*EXACT_FUNCTIONS, *(() if self.exact else SMOOTH_FUNCTIONS))
        choices = [
            lambda: self.new_scalar("dot", a, self.vector(n)),
            lambda: self.new_scalar(self.pick("sum", "max", "absmax", "argmax"), a),
            lambda: self.new_vector(f"vec.{operator}", n, a, self.vector(n)),
            lambda: self.new_vector(f"vecscalar.{operator}", n, a, self.scalar()),
            lambda: self.new_scalar(f"scalar.{operator}", self.scalar(), self.scalar()),
            lambda: self.new_vector(f"map.{function}", n, a),
            lambda: self.new_scalar(f"scalarmap.{function}", self.scalar()),
            lambda: self.new_vector("muladd", n, a, self.vector(n), self.vector(n)),
            lambda: self.new_vector("muladdscalar", n, a, self.vector(n), self.scalar()),
            lambda: self.new_vector("scale", n, a, f"n={self.random.randint(-4, 4)}"),
            lambda: self.new_vector("codes", n, a, self.scalar()),
            lambda: self.hadamard(n),
            lambda: self.rotate(a, n),
            lambda: self.new_vector("where", n, a, self.either(n), self.either(n)),
            lambda: self.slice(a, n),
            lambda: self.concat(a, n),
            lambda: self.new_vector("cumsum", n, a),
            lambda: self.largest(a, n),
            lambda: self.new_vector("load", n, self.tensor("input", self.rows, n, fmt=self.pick(*INTEGERS))),
            lambda: self.across(a, n),
        ]
        if not self.exact:
            kind = self.pick("rmsnorm", "softmax", "layernorm")
            choices += [lambda: self.matmul(a, n)] * 3 + [lambda: self.new_vector(f"rowreduce.{kind}", n, a)]
        self.pick(*choices)()

    def either(self, n):
        return self.vector(n) if self.pick(True, False) else self.scalar()

    def slice(self, a, n):
        start = self.pick(0, self.random.randrange(n), (n - 1) // 32 * 32)
        length = self.pick(n - start, self.random.randint(1, n - start))
        self.new_vector("slice", length, a, f"start={start}", f"length={length}")

    def concat(self, a, n):
        b = self.either(None)
        self.new_vector("concat", n + self.vectors.get(b, 1), *self.random.sample([a, b], 2))

    def largest(self, a, n):
        k, mnemonic = min(n, self.pick(1, 5, 32, 50)), self.pick("topk", "argtopk")
        found = self.new_vector(mnemonic, k, a, f"k={k}")
        if mnemonic == "argtopk" and self.pick(True, False):
            self.new_vector("pick", k, self.vector(), found)

    def across(self, a, n):
        """Its groups are the program's, since a transpose cannot meet those of another size."""
        groups, kind = self.groups, self.pick("sum", "mean", "max")
        fmt, rows = self.pick(*self.formats, self.pick(*INTEGERS)), self.rows // math.prod(groups)
        match self.pick("transpose", "colreduce", "scratch", "gather"):
            case "transpose":
                self.new_vector("transpose", n, self.tensor("input", *groups, n, rows, fmt=fmt))
            case "colreduce":
                self.new_vector(
                    f"colreduce.{kind}", n, self.tensor("input", *groups, self.pick(*self.widths), n, fmt=fmt)
                )
            case "scratch":
                stored = self.tensor("scratch", *groups, rows, n, fmt="fp32" if self.exact else None)
                self.body.append(f"store {stored}, {a}")
                self.new_vector(f"colreduce.{kind}", n, stored)
            case "gather":
                table = self.tensor("input", n + 3, self.pick(*self.widths), fmt=self.pick("fp32", "bf16"))
                indices = self.tensor("input", self.divisor(), 1, fmt=self.pick("fp32", *INTEGERS))
                index = self.new_scalar(*self.pick(("argmax", a), ("load", indices), ("const", "2")))
                self.new_vector("gather", self.shapes[table][-1], table, index)

    def hadamard(self, n):
        n = 1 << (n.bit_length() - 1)
        self.new_vector("hadamard", n, self.vector(n))

    def rotate(self, a, n):
        if n > 1:
            pairs = self.pick(n // 2, self.random.randint(1, n // 2), min(32, n // 2))
            self.new_vector(
                "rotate", n, a, self.vector(pairs), self.vector(pairs), f"neox={self.pick(True, False)}"
            )

    def matmul(self, a, k):
        n, transpose, fold = (
            self.pick(*self.widths),
            self.pick(True, False),
            self.pick("put", "add", "swiglu"),
        )
        groups = self.pick((), self.groups)
        weights = self.tensor("input", *groups, *((n, k) if transpose else (k, n)), default="default=weight")
        if fold == "put":
            self.new_vector("matmul.put", n, a, weights, f"transpose={transpose}")
        else:
            self.body.append(f"matmul.{fold} {self.vector(n)}, {a}, {weights}, transpose={transpose}")

    def finished(self, output_formats):
        """The program, storing the newest registers and a few others."""
        registers = self.vectors | dict.fromkeys(self.scalars, 1)
        stored = [*list(self.vectors)[-1:], *self.scalars[-1:], *self.random.choices(list(registers), k=2)]
        for name in stored:
            output = self.tensor("output", self.rows, registers[name], fmt=self.pick(*output_formats))
            self.body.append(f"store {output}, {name}")
        return isa.assemble("\n".join(self.declarations + self.body), "random.tasm")


def random_program(random, instructions, output_formats=("fp32",), **options):
    draft = Draft(random, **options)
    for _ in range(instructions):
        draft.add_instruction()
    return draft.finished(output_formats)


def is_within_promise(program, inputs):
    """Whether every value on the way is zero, or finite and not tiny."""
    bound = isa.bind(program)
    values = (np.abs(value) for _, value in isa.step_values(bound, isa.stored_inputs(bound, inputs)))
    return all(((size == 0) | ((size >= 2.0**-100) & (size < 2.0**100))).all() for size in values)
