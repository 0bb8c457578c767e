"""A matmul's reader and writer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from tensix_sim import metal as tt
from tensix_sim.compiler.feeds import Link
from tensix_sim.compiler.loops import blocks, counted, read_block
from tensix_sim.compiler.matmul.plan import Addend, Block, MatmulPlan
from tensix_sim.compiler.matmul.sharing import Share
from tensix_sim.compiler.shards import runs_of

_Page = Callable[[tt.Index, tt.Index], tt.Index]
"""The tensor's page for a row and a column of what is being read."""


@dataclass(frozen=True)
class Mover:
    """One kernel on one core. `links` has the operands that it shares with other cores."""

    plan: MatmulPlan
    share: Share
    cb: dict[str, tt.CircularBuffer]
    tensors: dict[str, tt.Tensor]
    links: dict[str, Link]

    def record(self, roles: list[str]) -> None:
        plan = self.plan
        if "left" in roles and "left" in plan.in_place:
            tt.cb_reserve_back(self.cb["left"], plan.buffers["left"].batch)
            tt.cb_push_back(self.cb["left"], plan.buffers["left"].batch)
        roles = [role for role in roles if role not in plan.in_place]
        for link in self.links.values():
            link.open()
        for block in plan.blocks(self.share, plan.keeps_right and "right" in roles) if roles else ():
            wanted = ("left", "right") if block.is_first_row or not plan.keeps_right else ("left",)
            if fetched := [role for role in wanted if role in roles]:
                for k, deep in blocks(plan.product.k_tiles, plan.k_block * plan.k_blocks_a_fetch):
                    for role in fetched:
                        self._fetch(role, block, k, deep)
            for addend in plan.addends if "right" in roles else ():
                if block.is_first_row or not plan.keeps(addend):
                    self._fetch_addend(addend, block)
            if "out" in roles:
                self._write(block)
        if "out" in roles:
            tt.noc_async_write_barrier()
        for link in self.links.values():
            link.close()

    def _fetch(self, role: str, block: Block, k: tt.Index, deep: int) -> None:
        """Brings in `deep` tiles along K, each K block to a batch of its own."""

        def parts() -> Iterator[tuple[int, int, _Page]]:
            for part in runs_of(deep, self.plan.k_block):
                if role == "left":
                    yield block.height, len(part), partial(self._left_page, block, k + part.start)
                else:
                    yield len(part), block.width, partial(self._right_page, block, k + part.start)

        self._bring(role, self.links.get(role), list(parts()))

    def _fetch_addend(self, addend: Addend, block: Block) -> None:
        value, layout = addend.view.value, self.plan.product.work.layout

        def page(row: tt.Index, column: tt.Index) -> tt.Index:
            down = layout.tile_row(value.home, self._first_row(block) + row)
            return down * value.tiles + addend.view.tile(block.column + column)

        link = self.links.get("right") if addend.is_one_row else None
        self._bring(addend.role, link, [(*addend.shape(block.height, block.width), page)])

    def _bring(self, role: str, link: Link | None, parts: list[tuple[int, int, _Page]]) -> None:
        cb, batch = self.cb[role], self.plan.buffers[role].batch
        tt.cb_reserve_back(cb, batch * len(parts))
        if link and link.feed.source:
            link.receive()
        else:
            first = tt.get_write_ptr(cb)
            addresses = [first + number * batch * cb.page_bytes for number in range(len(parts))]
            for address, part in zip(addresses, parts, strict=True):
                self._read(role, address, *part)
            tt.noc_async_read_barrier()
            if link:
                sizes = (rows * columns * cb.page_bytes for rows, columns, _ in parts)
                link.send(zip(addresses, sizes, strict=True))
        tt.cb_push_back(cb, batch * len(parts))

    def _read(self, role: str, address: tt.Index, rows: int, columns: int, page: _Page) -> None:
        tensor, size = self.tensors[role], self.cb[role].page_bytes
        if role != "right" or not self.plan.sharing.by_bank:
            read_block(tensor, address, rows, columns, page)
            return
        for row in counted(rows):
            tt.noc_async_read(
                tt.get_noc_addr(page(row, 0), tensor), address + row * columns * size, columns * size
            )

    def _first_row(self, block: Block) -> tt.Index:
        return block.group * self.plan.product.rows + block.row

    def _left_page(self, block: Block, k: tt.Index, row: tt.Index, column: tt.Index) -> tt.Index:
        product = self.plan.product
        tile_row = product.work.layout.tile_row(product.left.home, self._first_row(block) + row)
        return tile_row * product.left.tiles + product.value.args[0].tile(k + column)

    def _right_page(self, block: Block, k: tt.Index, row: tt.Index, column: tt.Index) -> tt.Index:
        product, down, across = self.plan.product, k + row, block.column + column
        within = across * product.k_tiles + down if product.transpose else down * product.columns + across
        return block.group * product.k_tiles * product.columns + within

    def _write(self, block: Block) -> None:
        cb, batch, columns = self.cb["out"], self.plan.buffers["out"].batch, self.plan.product.columns
        corner = self._first_row(block) * columns + block.column
        for first, count in blocks(block.height * block.width, batch):
            tt.cb_wait_front(cb, batch)
            address = tt.get_read_ptr(cb)
            for tile in counted(count):
                page = corner + (first + tile) // block.width * columns + (first + tile) % block.width
                tt.noc_async_write_page(page, self.tensors["out"], address + tile * cb.page_bytes)
            tt.noc_async_writes_flushed()
            tt.cb_pop_front(cb, batch)
