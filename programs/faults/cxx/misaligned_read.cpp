#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    const auto x = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(0));
    cb_reserve_back(0, 1);
    noc_async_read(x.get_noc_addr(0, 16), get_write_ptr(0), 32);  // fault: misaligned
    noc_async_read_barrier();
}
