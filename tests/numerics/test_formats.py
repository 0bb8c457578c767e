import ml_dtypes
import numpy as np
import pytest

from tensix_sim import numerics as nx
from tensix_sim.base.diagnostics import BadInput
from tensix_sim.numerics import Fidelity, Format, SfpuLibrary
from tensix_sim.numerics.codecs import CODECS
from tests.numerics.data import awkward, full, patterns

pytestmark = pytest.mark.filterwarnings("error")
FLOATS = [fmt for fmt in Format if not fmt.is_integer]
INTEGERS = [fmt for fmt in Format if fmt.is_integer]


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("FP32", Format.FP32),
        ("Float16_b", Format.BF16),
        ("bfloat8_b", Format.BFP8),
        ("Bfp4_b", Format.BFP4),
        ("hifi3", Fidelity.HIFI3),
        ("TTNN-0.63", SfpuLibrary.TTNN_063),
    ],
)
def test_names_parse_in_any_case(text, choice):
    assert type(choice).parse(text) is choice


@pytest.mark.parametrize(("kind", "text", "meant"), [(Format, "bf61", "bf16"), (Fidelity, "LowFi", "LoFi")])
def test_a_misspelt_name_is_refused_with_the_nearest(kind, text, meant):
    with pytest.raises(BadInput, match=f"did you mean '{meant}'"):
        kind.parse(text)


def test_tiles_run_along_rows_and_are_padded():
    matrix = np.arange(33 * 70, dtype=np.float32).reshape(33, 70)
    tiles = nx.tilize(matrix, pad_value=-np.inf)
    assert tiles[:, 0, 0].tolist() == [0, 32, 64, 2240, 2272, 2304]
    assert np.isinf(tiles).sum() == tiles.size - matrix.size
    np.testing.assert_array_equal(nx.untilize(tiles, 33, 70), matrix)


def test_bytes_lie_in_faces():
    tile = np.arange(1024, dtype=np.float32).reshape(1, 32, 32)
    in_l1 = nx.to_bytes(tile, Format.FP32).view("<f4")[0]
    assert in_l1[[0, 1, 16, 256, 512, 768]].tolist() == [0, 1, 32, 16, 512, 528]


@pytest.mark.parametrize("fmt", Format)
def test_bytes_round_trip(fmt):
    pages = np.random.default_rng(0).integers(0, 256, (3, fmt.tile_bytes), np.uint8)
    np.testing.assert_array_equal(nx.to_bytes(nx.from_bytes(pages, fmt), fmt), pages, strict=True)


def test_host_bf16_is_ieee(each_path):
    x = awkward(0, 23, [0, 127, 254])
    x = x[~np.isnan(x)]
    assert patterns(nx.quantize(x, Format.BF16)) == patterns(x.astype(ml_dtypes.bfloat16).astype(np.float32))


@pytest.mark.parametrize("fmt", FLOATS)
def test_quantize_is_what_the_host_stores_for_any_shape(fmt, each_path):
    matrix = awkward(1, 23, [0, 127, 255] * 30).reshape(360, 256)[:, :250]
    stored = nx.untilize(nx.host_decode(nx.host_encode(nx.tilize(matrix), fmt), fmt), 360, 250)
    assert patterns(nx.quantize(matrix.reshape(4, 90, 250), fmt).reshape(360, 250)) == patterns(stored)
    assert nx.quantize(np.float32(1.5), fmt).tolist() == 1.5
    assert nx.quantize(matrix[:0], fmt).shape == (0, 250)


@pytest.mark.parametrize("fmt", FLOATS)
def test_accumulating_in_l1_adds(fmt):
    old, new = (nx.pack(full(value), fmt, fp32_dest=True) for value in (1.5, -4))
    assert (nx.host_decode(nx.accumulate_l1(old, new, fmt), fmt) == -2.5).all()


@pytest.mark.parametrize(("new", "total"), [(-1, np.inf), (-np.inf, -np.inf)])
def test_a_bf16_nan_in_l1_counts_as_a_huge_finite_number(new, total):
    assert (nx.accumulate_l1(full(np.nan), full(new), Format.BF16) == total).all()


@pytest.mark.parametrize("fmt", Format)
def test_every_format_has_its_conversions_and_its_names(fmt):
    assert CODECS[fmt].format is fmt
    assert {Format.parse(fmt.metalium), Format.parse(fmt.ttnn), Format.of_code(fmt.code)} == {fmt}
    small = np.arange(1024).reshape(1, 32, 32) % 4
    stored = nx.pack(nx.unpack(nx.host_encode(small, fmt), fmt, True), fmt, True)
    np.testing.assert_array_equal(nx.host_decode(stored, fmt), small.astype(fmt.dtype), strict=True)


@pytest.mark.parametrize("fmt", INTEGERS)
def test_integers_keep_all_of_their_bits(fmt):
    limits = np.iinfo(fmt.dtype)
    matrix = np.random.default_rng(0).integers(limits.min, limits.max, (40, 50), fmt.dtype, endpoint=True)
    stored = nx.from_bytes(nx.to_bytes(nx.host_encode(nx.tilize(matrix), fmt), fmt), fmt)
    stored = nx.pack(nx.unpack(stored, fmt, True), fmt, True)
    np.testing.assert_array_equal(nx.untilize(nx.host_decode(stored, fmt), 40, 50), matrix, strict=True)
    assert nx.elements_to_bytes(matrix, fmt).tobytes() == matrix.tobytes()
    np.testing.assert_array_equal(nx.elements_from_bytes(matrix.view(np.uint8), fmt), matrix, strict=True)


def test_the_packer_saturates_a_byte():
    dst = np.full((1, 32, 32), 300, np.int32).view(np.float32)
    assert (nx.host_decode(nx.pack(dst, Format.UINT8, True), Format.UINT8) == 255).all()
    assert (nx.host_decode(nx.pack(dst, Format.INT8, True), Format.INT8) == 127).all()


@pytest.mark.parametrize(("value", "in_src"), [(1 + 2**-10, 1 + 2**-10), (2**-15, 0), (np.inf, 65536)])
def test_fp16_has_no_denormals_and_no_infinity_on_the_chip(value, in_src):
    stored = nx.host_encode(full(value), Format.FP16)
    assert nx.to_bytes(stored, Format.FP16).tobytes() == np.float16(value).tobytes() * 1024
    assert (nx.unpack(stored, Format.FP16, False) == in_src).all()


def test_a_block_format_has_no_rows():
    with pytest.raises(BadInput, match="only as whole tiles"):
        nx.elements_from_bytes(np.zeros(32, np.uint8), Format.BFP8)
