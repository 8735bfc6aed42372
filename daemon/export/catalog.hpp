#pragma once

#include <array>
#include "collectors/kernels.hpp"
#include "collectors/vitals.hpp"

/// The metrics that are no source's own, and no quantity's.
namespace accelstat::metrics {

inline constexpr Metric kDeviceInfo{
    "accelstat_device_info", Metric::Type::gauge,
    "device vendor model driver id_space simulated uuid index",
    "A device's identity. id_space says what its process and thread ids mean."};
inline constexpr Metric kDevicePresent{
    "accelstat_device_present", Metric::Type::gauge, "device",
    "1, or 0 for a device that has gone or lost its driver, until it returns or is stopped."};
inline constexpr Metric kMeasurementInfo{
    "accelstat_measurement_info", Metric::Type::gauge, "device engine quantity collector method",
    "Which collector gives a quantity, and whether it is exact, sampled or estimated."};
inline constexpr Metric kProcessInfo{"accelstat_process_info", Metric::Type::gauge,
                                     "device process_id process_name namespace pod container unit "
                                     "slurm_job_id pod_uid container_id uid",
                                     "The newest owner of a process id, and its workload."};
inline constexpr Metric kCollectorUp{
    "accelstat_collector_up", Metric::Type::gauge, "device collector",
    "1 if the collector's last read succeeded and it is not stalled, else 0."};
inline constexpr Metric kCollectorState{
    "accelstat_collector_state", Metric::Type::gauge, "device collector state",
    "1 for the state that the collector is in, 0 for the others."};
inline constexpr Metric kCollectorLastSuccess{"accelstat_collector_last_success_timestamp_seconds",
                                              Metric::Type::gauge, "device collector",
                                              "When the collector last read its device."};
inline constexpr Metric kCollectorErrors{"accelstat_collector_errors_total", Metric::Type::counter,
                                         "device collector reason",
                                         "Failed starts and reads, and inputs that were skipped."};
inline constexpr Metric kCollectorLosses{"accelstat_collector_losses_total", Metric::Type::counter,
                                         "device collector reason",
                                         "Known gaps in what was counted."};
inline constexpr Metric kSeriesRefusals{
    "accelstat_series_refusals_total", Metric::Type::counter, "device level",
    "Times that work got no series of its own at this level, because of the series limit."};
inline constexpr Metric kProbeConnections{"accelstat_probe_connections", Metric::Type::gauge, "",
                                          "Probes that are connected."};
inline constexpr Metric kProbeErrors{
    "accelstat_probe_errors_total", Metric::Type::counter, "reason",
    "Times that a probe was refused or limited, or said that it cannot do its work."};
inline constexpr Metric kTimelineEvents{
    "accelstat_timeline_events_total", Metric::Type::counter, "outcome",
    "Events that were written to the timeline, or dropped. A dropped event's work still counts."};
inline constexpr Metric kBuildInfo{"accelstat_build_info", Metric::Type::gauge, "version compiler",
                                   "The version of accelstat."};
inline constexpr Metric kConfigReload{"accelstat_config_last_reload_successful",
                                      Metric::Type::gauge, "",
                                      "0 if the last reload was refused, else 1."};
inline constexpr Metric kProcessCpu{"process_cpu_seconds_total", Metric::Type::counter, "",
                                    "CPU time that accelstat has used."};
inline constexpr Metric kProcessResidentMemory{"process_resident_memory_bytes", Metric::Type::gauge,
                                               "", "Memory that accelstat holds."};
inline constexpr Metric kProcessVirtualMemory{"process_virtual_memory_bytes", Metric::Type::gauge,
                                              "", "Address space that accelstat has mapped."};
inline constexpr Metric kProcessOpenFds{"process_open_fds", Metric::Type::gauge, "",
                                        "File descriptors that accelstat has open."};
inline constexpr Metric kProcessMaxFds{"process_max_fds", Metric::Type::gauge, "",
                                       "File descriptors that accelstat may open."};
inline constexpr Metric kProcessThreads{"process_threads", Metric::Type::gauge, "",
                                        "Threads that accelstat runs."};
inline constexpr Metric kProcessStartTime{"process_start_time_seconds", Metric::Type::gauge, "",
                                          "When accelstat started."};

/// For the manual.
inline constexpr std::array kDaemonMetrics{&kernels::kExecutions,
                                           &kernels::kSeconds,
                                           &vitals::kTemperature,
                                           &vitals::kClock,
                                           &vitals::kThrottled,
                                           &vitals::kFaults,
                                           &kCapacity,
                                           &kTimerFrequency,
                                           &kDeviceInfo,
                                           &kDevicePresent,
                                           &kMeasurementInfo,
                                           &kProcessInfo,
                                           &kCollectorUp,
                                           &kCollectorState,
                                           &kCollectorLastSuccess,
                                           &kCollectorErrors,
                                           &kCollectorLosses,
                                           &kSeriesRefusals,
                                           &kProbeConnections,
                                           &kProbeErrors,
                                           &kTimelineEvents,
                                           &kBuildInfo,
                                           &kConfigReload,
                                           &kProcessCpu,
                                           &kProcessResidentMemory,
                                           &kProcessVirtualMemory,
                                           &kProcessOpenFds,
                                           &kProcessMaxFds,
                                           &kProcessThreads,
                                           &kProcessStartTime};

}  // namespace accelstat::metrics
