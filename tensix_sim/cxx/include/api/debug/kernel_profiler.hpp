// Zones: named spans of a thread, which the trace shows. They cost no cycles.
#pragma once

#include "tensix_sim/call.h"

namespace tensix_sim {

class Zone {
public:
    TT_SIM_INLINE explicit Zone(const char* name, bool active = true) : name_(name), active_(active) {
        if (active_) {
            TT_SIM_CALL(mark_zone, name_, true);
        }
    }
    TT_SIM_INLINE ~Zone() {
        if (active_) {
            TT_SIM_CALL(mark_zone, name_, false);
        }
    }
    Zone(const Zone&) = delete;
    Zone& operator=(const Zone&) = delete;

private:
    const char* name_;
    bool active_;
};

}  // namespace tensix_sim

#define TT_SIM_JOIN(a, b) a##b
#define TT_SIM_ZONE(number, ...) const ::tensix_sim::Zone TT_SIM_JOIN(tensix_sim_zone_, number)(__VA_ARGS__)

#define DeviceZoneScopedN(name) TT_SIM_ZONE(__COUNTER__, name)
#define DeviceZoneScopedNIf(name, active) TT_SIM_ZONE(__COUNTER__, name, active)
#define DeviceZoneScopedSumN1(name) DeviceZoneScopedN(name)
#define DeviceZoneScopedSumN2(name) DeviceZoneScopedN(name)
#define DeviceZoneScopedMainN(name) DeviceZoneScopedN(name)
#define DeviceZoneScopedMainChildN(name) DeviceZoneScopedN(name)

// A moment is a zone of no length.
#define DeviceTimestampedData(name, data) \
    {                                     \
        DeviceZoneScopedN(name);          \
    }
#define DeviceRecordEvent(event)            \
    {                                       \
        DeviceZoneScopedN("event " #event); \
    }
