#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "collectors/dpa/records.hpp"
#include "common/base/library.hpp"
#include "common/base/result.hpp"

namespace accelstat::dpa {

/// The values of doca_error_t that mean something special here.
enum Status : std::uint32_t {  // NOLINT(*-enum-size)
  kSuccess = 0,
  kNotPermitted = 2,
  kInUse = 3,
  kNotSupported = 4,
  kNotFound = 16,
  kBadState = 18,
  kOperatingSystem = 20,
};

/// The calls that we use of NVIDIA's libdoca_common and libdoca_telemetry. Their names begin with
/// `doca_` and, from `cap_is_supported` on, with `doca_telemetry_dpa_`.
struct Doca {
  struct DevInfo;
  struct Dev;
  struct Context;
  using Id = std::uint32_t;
  using Count = std::uint32_t;

  Status (*devinfo_create_list)(DevInfo***, Count*);
  Status (*devinfo_destroy_list)(DevInfo**);
  Status (*devinfo_get_pci_addr_str)(const DevInfo*, char* thirteen_bytes);
  Status (*dev_open)(DevInfo*, Dev**);
  Status (*dev_close)(Dev*);
  const char* (*error_get_name)(Status);  ///< may be null
  const char* (*version_runtime)();       ///< may be null

  Status (*cap_is_supported)(const DevInfo*);
  Status (*get_all_process_id)(const DevInfo*, Id*);
  Status (*get_all_thread_id)(const DevInfo*, Id*);
  Status (*create)(Dev*, Context**);
  Status (*start)(Context*);
  Status (*stop)(Context*);
  Status (*destroy)(Context*);
  Status (*counter_start)(Context*, Id process, CounterType);
  Status (*counter_stop)(Context*, Id process, CounterType);
  Status (*counter_restart)(Context*, Id process, CounterType);
  Status (*get_counter_state)(Context*, Id process, std::uint32_t*);
  Status (*get_counter_type)(Context*, Id process, CounterType*);
  Status (*get_dpa_timer_freq)(Context*, std::uint32_t* kilohertz);
  Status (*get_max_perf_event_samples)(Context*, Count*);
  Status (*set_max_perf_event_samples)(Context*, Count);
  // These four give bytes.
  Status (*get_process_list_size)(Context*, Id process, Count*);
  Status (*get_thread_list_size)(Context*, Id process, Id thread, Count*);
  Status (*get_cumul_samples_size)(Context*, Id process, Id thread, Count*);
  Status (*get_perf_event_samples_size)(Context*, Count*);
  // These give elements, and are never told how many fit.
  Status (*read_processes_list)(Context*, Id process, Count*, ProcessInfo*);
  Status (*read_thread_list)(Context*, Id process, Id thread, Count*, ThreadInfo*);
  Status (*read_cumul_info_list)(Context*, Id process, Id thread, Count*, Cumulative*);
  Status (*read_perf_event_list)(Context*, Id process, Id thread, Count*, Event*);

  /// The error for a call's result, if it is not success.
  [[nodiscard]] Result<void> check(std::string_view call, Status status) const;
};

Result<Doca> bind_doca(const FindSymbol& find);

/// Loads the libraries from the loader's path, else from DOCA's folders. They are never unloaded.
/// Fails with Reason::absent if they are simply not installed.
Result<Doca> load_doca();

}  // namespace accelstat::dpa
