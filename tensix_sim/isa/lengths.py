"""How long each statement's result is, and what it requires of the lengths and shapes that it reads."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from tensix_sim.isa import moves, ops
from tensix_sim.isa.limits import MAX_DIMENSION, MAX_TOP_K
from tensix_sim.isa.ops import Statement, reads, writes
from tensix_sim.isa.problems import AlreadyReported, Problem, SizeProblem, unknown
from tensix_sim.isa.program import RowProgram
from tensix_sim.isa.sizes import Scope, Shape, show_shape


@dataclass
class Sizes:
    """The sizes at one point of a walk over a program. A register's length is `None` after an error."""

    program: RowProgram
    scope: Scope
    rows: int
    shapes: Mapping[str, Shape]
    stored: Collection[str]
    excused: Collection[str]
    lengths: dict[str, int | None] = field(default_factory=dict)

    def _length(self, register: str) -> int:
        if (length := self.lengths[register]) is None:
            raise AlreadyReported
        return length

    def _common_length(self, registers: list[str]) -> int:
        length = self._length(first := registers[0])
        for other in registers[1:]:
            if self._length(other) != length:
                message = (
                    f"lengths differ: {first} has {length} elements and {other} has {self._length(other)}"
                )
                raise SizeProblem("length-mismatch", message, "check the shapes that they come from", other)
        return length

    def result_length(self, statement: Statement) -> int:
        match statement:
            case ops.Load():
                return self._load_length(statement)
            case ops.Store():
                return self._store_length(statement)
            case ops.Matmul():
                return self._matmul_length(statement)
            case ops.Rotate():
                return self._rotate_length(statement)
            case ops.Attention():
                return self._attention_length(statement)
        if isinstance(statement, moves.Move):
            return self._moved_length(statement)
        vectors = [name for name in reads(statement) if name.startswith("v")]
        length = self._common_length(vectors) if vectors else 1
        if isinstance(statement, ops.Hadamard) and length.bit_count() != 1:
            message = (
                f"hadamard needs a length that is a power of two, but {vectors[0]} has {length} elements"
            )
            fix = f"use {1 << length.bit_length() - 1} or {1 << length.bit_length()} elements"
            raise SizeProblem("hadamard-length", message, fix, vectors[0])
        return length if str(writes(statement)).startswith("v") else 1

    def _shape(self, name: str, role: str) -> Shape:
        """The shape of a tensor that is used as an input or as an output."""
        program = self.program
        inputs, outputs, scratch = (
            [t.name for t in each] for each in (program.inputs, program.outputs, program.scratch)
        )
        wanted, others = (inputs, outputs) if role == "input" else (outputs, inputs)
        if name in others:
            fix = "a program reads its inputs and stores to its outputs; a .scratch tensor allows both"
            raise Problem("wrong-tensor", f"'{name}' is not an {role}", fix, name)
        if name in scratch and name not in self.stored and name not in self.excused:
            fix = f"add 'store {name}, vN' on an earlier line"
            raise Problem("unwritten-tensor", f"'{name}' is read before it is stored", fix, name)
        if name not in (*wanted, *scratch) and name not in self.excused:
            problem = unknown("tensor", name, [*wanted, *scratch])
            if name in self.lengths:
                problem.fix = f"{name} is a register: store it to a .scratch tensor, and name that here"
            raise problem
        if name not in self.shapes:
            raise AlreadyReported
        return self.shapes[name]

    def _require_divides_rows(self, count: int, what: str, tensor: str) -> None:
        if self.rows % count:
            message = f"'{tensor}' has {count} {what}, which does not divide the outputs' {self.rows} rows"
            raise SizeProblem(
                "row-mismatch", message, f"give it a number of {what} that divides {self.rows}", tensor
            )

    def _load_length(self, load: ops.Load) -> int:
        shape = self._shape(load.tensor, "input")
        if len(shape) == 3 and load.tensor not in self.stored:
            fix = "declare it with two, as in [heads*seq, d]; its file may still have three"
            raise Problem(
                "bad-shape",
                f"'{load.tensor}' has three dimensions, so load cannot read it",
                fix,
                load.tensor,
            )
        if load.d.startswith("s") and shape[-1] != 1:
            message = f"{load.d} holds one number, but '{load.tensor}' is {show_shape(shape)}"
            raise SizeProblem(
                "length-mismatch", message, "load a vector register, or declare it [rows, 1]", load.d
            )
        self._require_divides_rows(math.prod(shape[:-1]), "rows", load.tensor)
        return shape[-1]

    def _store_length(self, store: ops.Store) -> int:
        shape, length = self._shape(store.tensor, "output"), self._length(store.a)
        if length != shape[-1]:
            message = f"{store.a} has length {length}, but '{store.tensor}' is {show_shape(shape)}"
            raise SizeProblem(
                "length-mismatch", message, f"declare it {show_shape((*shape[:-1], length))}", store.a
            )
        return length

    def _matrix(self, name: str, reader: str, grouped: bool = True) -> Shape:
        shape = self._shape(name, "input")
        if len(shape) == 1:
            message = f"{reader} needs a matrix, but '{name}' has one dimension"
            raise Problem("bad-shape", message, "declare it [k, n]", name)
        if grouped:
            self._require_divides_rows(math.prod(shape[:-2]), "groups", name)
        return shape

    def _matmul_length(self, matmul: ops.Matmul) -> int:
        shape, source = self._matrix(matmul.w, "matmul"), f"v{matmul.a}"
        depth, width = shape[:-3:-1] if matmul.transpose else shape[-2:]
        if (length := self._length(source)) != depth:
            message = (
                f"{source} has {length} elements, but '{matmul.w}' is {show_shape(shape)} and takes {depth}"
            )
            flipped = f"use transpose={str(not matmul.transpose).lower()}"
            fix = flipped if length == width else "the matrix is [k, n], or [n, k] with transpose=true"
            raise SizeProblem("length-mismatch", message, fix, matmul.w)
        for held in reads(matmul)[1:]:
            if self._length(held) != width:
                message = f"{held} has {self._length(held)} elements, but the product to fold in has {width}"
                raise SizeProblem("length-mismatch", message, "use matmul.put to replace it", held)
        return width

    def _rotate_length(self, rotate: ops.Rotate) -> int:
        source, *tables = reads(rotate)
        length, pairs = self._length(source), self._common_length(tables)
        if 2 * pairs > length:
            message = f"{pairs} angles rotate {2 * pairs} elements, but {source} has {length}"
            raise SizeProblem(
                "length-mismatch", message, "give cos and sin one angle for each pair", tables[0]
            )
        return length

    def _attention_length(self, attention: ops.Attention) -> int:
        keys, values = (self._matrix(name, "attention") for name in (attention.k, attention.v))
        if keys[:-1] != values[:-1]:
            message = f"'{attention.k}' is {show_shape(keys)}, but '{attention.v}' is {show_shape(values)}"
            raise SizeProblem(
                "length-mismatch", message, "give both the same groups and positions", attention.v
            )
        for register, wanted, what in zip(
            reads(attention), keys[::-1], ("a key has", "the keys number"), strict=False
        ):
            if (length := self._length(register)) != wanted:
                message = f"{register} has {length} elements, but {what} {wanted}"
                fix = "K is [g, seq, d]: the query has d elements, and the mask has seq"
                raise SizeProblem("length-mismatch", message, fix, register)
        self._heads(attention)
        return values[-1]

    def _heads(self, attention: ops.Attention) -> int:
        *groups, positions, _ = self.shapes[attention.k]
        rows = self.rows // math.prod(groups)
        heads = 1 if rows % positions else rows // positions
        if attention.heads is not None:
            heads = self.scope.size(attention.heads, "heads")
        if rows % heads:
            message = f"a group has {rows} rows, which do not make {heads} heads of equal length"
            raise SizeProblem("row-mismatch", message, "heads= counts the heads of one group", "heads")
        if attention.causal and rows // heads > positions:
            message = (
                f"a causal head has {rows // heads} rows, but '{attention.k}' has only {positions} positions"
            )
            raise SizeProblem(
                "row-mismatch", message, "say how many heads a group has, with heads=", "causal"
            )
        return heads

    def _moved_length(self, move: moves.Move) -> int:
        lengths = [self._length(register) for register in reads(move)]
        match move:
            case moves.Where():
                vectors = [name for name in reads(move) if name.startswith("v")]
                return self._fitting(move.d, self._common_length(vectors) if vectors else 1)
            case moves.Slice():
                start = self.scope.whole(move.start, "start", 0, lengths[0] - 1)
                return self.scope.whole(move.length, "length", 1, lengths[0] - start)
            case moves.Concat():
                return self.scope.whole(sum(lengths), "the joined length", 1, MAX_DIMENSION)
            case moves.TopK() | moves.ArgTopK():
                return self.scope.whole(move.k, "k", 1, min(lengths[0], MAX_TOP_K))
            case moves.Pick():
                if lengths[1] > MAX_TOP_K:
                    message = f"pick takes up to {MAX_TOP_K} indices, but {move.i} has {lengths[1]}"
                    raise SizeProblem("limit", message, "use slice for adjacent elements", move.i)
                return self._fitting(move.d, lengths[1])
            case moves.Gather():
                return self._matrix(move.tensor, "gather", grouped=False)[-1]
            case moves.ColReduce():
                return self._matrix(move.tensor, "colreduce")[-1]
            case moves.Transpose():
                *groups, length, columns = shape = self._matrix(move.tensor, "transpose")
                if columns * math.prod(groups) != self.rows:
                    message = f"the transpose of {show_shape(shape)} does not have {self.rows} rows"
                    raise SizeProblem(
                        "row-mismatch", message, "it is [n, rows], or [g, n, rows/g]", move.tensor
                    )
                return length
        return lengths[0]

    @staticmethod
    def _fitting(register: str, length: int) -> int:
        if register.startswith("s") and length != 1:
            message = f"{register} holds one number, but the result has {length}"
            raise SizeProblem("length-mismatch", message, "use a vector register", register)
        return length

    def settled(self, statement: Statement) -> Statement:
        """A statement whose length was found, with whole numbers and defaults for what depends on sizes."""
        match statement:
            case ops.Attention():
                scale = self.shapes[statement.k][-1] ** -0.5 if statement.scale is None else statement.scale
                return replace(statement, scale=scale, heads=self._heads(statement))
            case moves.Slice():
                return replace(
                    statement,
                    start=round(self.scope.value(statement.start)),
                    length=self.result_length(statement),
                )
            case moves.TopK() | moves.ArgTopK():
                return replace(statement, k=self.result_length(statement))
        return statement
