"""The header in which the host tells a kernel the formats of its buffers and the compute settings."""

from collections.abc import Iterable

from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.launch import Settings
from tensix_sim.numerics import FACE, TILE, Fidelity

DESCRIPTORS = "chlkc_descriptors.h"
_NO_FORMAT, _MOST_BUFFERS = 0xFF, 64
_SHAPE = {
    "tile_num_faces": 4,
    "partial_face": 0,
    "tile_face_r_dim": FACE,
    "narrow_tile": 0,
    "tile_r_dim": TILE,
    "tile_c_dim": TILE,
    "num_faces_r_dim": 2,
    "num_faces_c_dim": 2,
}


def descriptors(buffers: Iterable[Buffer], settings: Settings | None) -> str:
    """`settings` is for a compute kernel, so that the others need no new build when they change."""
    formats = {cb.index: cb.format for cb in buffers}
    each = [formats.get(index) for index in range(_MOST_BUFFERS)]
    codes = [fmt.code if fmt else _NO_FORMAT for fmt in each]
    tables = {
        "src_format": codes,
        "dst_format": codes,
        "tile_size": [fmt.tile_bytes if fmt else 0 for fmt in each],
        **{name: [value] * _MOST_BUFFERS for name, value in _SHAPE.items()},
    }
    lines = ["#pragma once"] + [
        f"constexpr uint{16 if name == 'tile_size' else 8}_t {unit}_{name}[] = {{{str(values)[1:-1]}}};"
        for unit in ("unpack", "pack")
        for name, values in tables.items()
    ]
    if settings:
        fidelity = 0 if settings.fidelity is Fidelity.LOFI else settings.fidelity.phases
        lines += [
            '#include "llk_defs.h"',
            f"constexpr auto MATH_FIDELITY = static_cast<ckernel::MathFidelity>({fidelity});",
            f"constexpr bool APPROX = {int(settings.approx)}, DST_ACCUM_MODE = {int(settings.fp32_dest)};",
            f"#define DST_SYNC_MODE DstSync::{'SyncFull' if settings.full_sync else 'SyncHalf'}",
        ]
    return "\n".join(lines) + "\n"
