#pragma once

#include <map>
#include <memory>
#include <string>
#include "collectors/drm/job_history.hpp"
#include "collectors/drm/jobs/feed.hpp"
#include "collectors/drm/timed_gpus.hpp"
#include "collectors/host/proc/descriptor_scan.hpp"
#include "collectors/source.hpp"

namespace accelstat::drm {

struct Options {
  bool fdinfo = true;
  bool jobs = true;
  bool npu = true;
};

bool is_any_enabled(const OptionValues& values);

/// Finds one machine's GPUs in sysfs, and keeps what their collectors share.
class GpuScanner final : public Scanner {
 public:
  explicit GpuScanner(Host host);

  Inventory scan(Time now, bool is_suspended) override;

 private:
  /// Inventories keep a copy of the scanner, and call this.
  [[nodiscard]] std::vector<Offer> offers(const OptionValues& values) const;

  Host host_;
  std::shared_ptr<host::DescriptorScan> descriptors_;
  std::shared_ptr<jobs::Feed> feed_;
  std::shared_ptr<TimedGpus> timed_gpus_ = std::make_shared<TimedGpus>();
  std::vector<host::Gpu> gpus_;
  bool has_unknown_device_ = false;  ///< for jobs whose GPU cannot be told
  /// By device. A GPU that returns finds its own again.
  std::map<std::string, std::shared_ptr<JobHistory>> histories_;
};

}  // namespace accelstat::drm
