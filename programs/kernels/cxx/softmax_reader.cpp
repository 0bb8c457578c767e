// Makes the two constant tiles of a softmax, then reads one row of tiles at a time.
#include "api/dataflow/circular_buffer.h"
#include "api/dataflow/noc.h"
#include "api/tensor/noc_traits.h"

constexpr uint32_t kFace = 16, kFaceElements = kFace * kFace;
constexpr uint32_t kTwoOnes = 0x3F803F80, kMinusInfinity = 0xFF80;  // in bf16

// A tile is four faces of 16x16 elements, and a word holds two elements.
template <typename Fill>
void make_tile(const Noc& noc, CircularBuffer cb, Fill fill) {
    cb.reserve_back(1);
    noc.async_write_zeros(cb, cb.get_tile_size());
    noc.write_zeros_l1_barrier();
    auto* words = reinterpret_cast<volatile tt_l1_ptr uint32_t*>(cb.get_write_ptr());
    for (uint32_t face = 0; face < 4; ++face) {
        fill(face, words + face * kFaceElements / 2);
    }
    cb.push_back(1);
}

void kernel_main() {
    constexpr uint32_t width = get_named_compile_time_arg_val("width");
    constexpr uint32_t real = get_named_compile_time_arg_val("cols") - 32 * (width - 1);
    constexpr CircularBuffer in(get_named_compile_time_arg_val("in"));
    constexpr CircularBuffer scaler(get_named_compile_time_arg_val("scaler"));
    constexpr CircularBuffer mask(get_named_compile_time_arg_val("mask"));
    const auto x = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(0));
    const uint32_t rows = get_arg_val<uint32_t>(1);
    const Noc noc;

    make_tile(noc, scaler, [](uint32_t, volatile uint32_t* face) { std::fill_n(face, kFace / 2, kTwoOnes); });
    make_tile(noc, mask, [](uint32_t number, volatile uint32_t* face) {
        const uint32_t left = number % 2 * kFace;
        for (uint32_t col = std::max(left, real & ~1U); col < left + kFace; col += 2) {
            const uint32_t pair = kMinusInfinity << 16 | (col < real ? 0 : kMinusInfinity);
            for (uint32_t row = 0; row < kFace; ++row) {
                face[(row * kFace + col - left) / 2] = pair;
            }
        }
    });

    for (uint32_t row = 0; row < rows; ++row) {
        in.reserve_back(width);
        for (uint32_t i = 0; i < width; ++i) {
            constexpr uint32_t size = in.get_tile_size();
            noc.async_read(x, in, size, {.page_id = row * width + i}, {.offset_bytes = i * size});
        }
        noc.async_read_barrier();
        in.push_back(width);
    }
}
