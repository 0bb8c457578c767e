// The little of the firmware's NoC layer that ordinary kernels reach for.
#pragma once

#include <cstdint>

#include "tensix_sim/stateful_transfers.h"

inline constexpr uint32_t NCRISC_WR_CMD_BUF = write_cmd_buf, NCRISC_RD_CMD_BUF = read_cmd_buf;
inline constexpr uint32_t BRISC_WR_CMD_BUF = write_cmd_buf, BRISC_RD_CMD_BUF = read_cmd_buf;

TT_SIM_INLINE bool ncrisc_noc_read_with_transaction_id_flushed(uint32_t noc, uint32_t trid) {
    return TT_SIM_QUESTION(reads_have_landed, trid, noc);
}

#ifdef NOC_CTRL
// Kernels write the read buffer's control register to choose a virtual channel, which no read depends on
// here.
TT_SIM_INLINE void NOC_CMD_BUF_WRITE_REG(
    uint32_t /*noc*/, uint32_t buffer, uint32_t address, uint32_t /*value*/) {
    if (buffer != read_cmd_buf || address != NOC_CTRL) {
        TT_SIM_CALL(unsupported, "NOC_CMD_BUF_WRITE_REG");
    }
}
#endif
