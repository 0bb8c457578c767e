#include "api/dataflow/noc_semaphore.h"

void kernel_main() {
    const auto corner = [](int index) { return get_common_arg_val<uint32_t>(index); };
    Semaphore<> go(get_compile_time_arg_val(0));
    if (get_absolute_logical_x() == 0) {
        go.set(1);
        go.set_multicast(Noc(), corner(0), corner(1), corner(2), corner(3), 4);  // fault: multicast-count
        noc_async_write_barrier();
    } else {
        go.wait(1);
    }
}
