#pragma once

#include <optional>

#include "collectors/cuda/mig.hpp"
#include "collectors/cuda/xids.hpp"

namespace accelstat::nvml {

/// Makes the calls of one poll of one GPU. It must end before NVML does.
class GpuReader {
 public:
  GpuReader(const Api& api, Device gpu) : api_(api), gpu_(gpu) {}
  GpuReader(const GpuReader&) = delete;
  GpuReader& operator=(const GpuReader&) = delete;

  Reading read(const Request& request);

 private:
  [[nodiscard]] Result<bool> is_mig() const;
  Result<void> has_gpm();
  Reading read_figures(const Request& request);

  Api api_;
  Device gpu_;
  std::optional<Result<void>> has_gpm_;  ///< once that is settled
  std::optional<XidListener> xids_;
  std::optional<MigReader> mig_;
  std::optional<GpmSampler> sampler_;  ///< without MIG
};

}  // namespace accelstat::nvml
