#include "collectors/drm/discover.hpp"

#include "collectors/drm/fdinfo/collector.hpp"
#include "collectors/drm/jobs/collector.hpp"
#include "collectors/drm/npu.hpp"
#include "collectors/drm/oa/collector.hpp"

namespace accelstat::drm {

Finder::Finder(Host host)
    : host_(std::move(host)),
      scan_(std::make_shared<host::DescriptorScan>(host_.proc)),
      feed_(std::make_shared<jobs::Feed>(host_)),
      histories_{{std::string{kUnknownDevice}, std::make_shared<JobHistory>()}} {}

void Finder::look() {
  gpus_ = host::find_gpus(host_.sysfs);
  has_unknown_device_ = jobs::could_be_confused(gpus_) && !jobs::events_name_devices(host_.sysfs);
  feed_->set_gpus(gpus_, has_unknown_device_);
  for (const host::Gpu& gpu : gpus_) {
    histories_.try_emplace(gpu.id, std::make_shared<JobHistory>());
  }
}

std::vector<Offer> Finder::discover(const Options& options, Duration poll_interval) const {
  std::vector<Offer> offers;
  for (const host::Gpu& gpu : gpus_) {
    const DeviceInfo device = gpu.info();
    const std::shared_ptr<JobHistory>& history = histories_.at(gpu.id);
    if (options.fdinfo) {
      offers.push_back(fdinfo::make_offer(device, {gpu, host_.proc, scan_, history}));
    }
    if (options.jobs && jobs::has_jobs(gpu.driver)) {
      offers.push_back(jobs::make_offer(device, {gpu, feed_, history}));
    }
    if (options.npu && gpu.driver == npu::kDriver) offers.push_back(npu::make_offer(gpu));
    if (options.oa.enabled && gpu.is_intel()) {
      offers.push_back(oa::make_offer(device, {host_, gpu, history, options.oa, poll_interval}));
    }
  }
  if (options.jobs && has_unknown_device_) {
    const std::string id{kUnknownDevice};
    offers.push_back(jobs::make_offer({id}, {std::nullopt, feed_, histories_.at(id)}));
  }
  for (Offer& offer : offers) offer.proc = host_.proc;
  return offers;
}

}  // namespace accelstat::drm
