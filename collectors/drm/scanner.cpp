#include "collectors/drm/scanner.hpp"

#include "collectors/drm/fdinfo/collector.hpp"
#include "collectors/drm/jobs/collector.hpp"
#include "collectors/drm/npu.hpp"
#include "collectors/drm/oa/collector.hpp"

namespace accelstat::drm {
namespace {

/// Those of a partitioned GPU name its first partition, whose share only KFD tells.
Aliases aliases_of(const host::Gpu& gpu) {
  const Portion portion{.share = gpu.is_partitioned ? 0.0 : 1.0};
  Aliases aliases{{gpu.id, portion}};
  for (const auto& node : gpu.nodes) aliases[node.filename()] = portion;
  return aliases;
}

}  // namespace

bool is_any_enabled(const OptionValues& values) {
  const auto& options = values.get<Options>();
  return options.fdinfo || options.jobs || options.npu || values.get<oa::Options>().enabled;
}

GpuScanner::GpuScanner(Host host)
    : host_(std::move(host)),
      descriptors_(std::make_shared<host::DescriptorScan>(host_.proc)),
      feed_(std::make_shared<jobs::Feed>(host_)),
      histories_{{std::string{kUnknownDevice}, std::make_shared<JobHistory>()}} {}

Inventory GpuScanner::scan(Time /*now*/, bool /*is_suspended*/) {
  gpus_ = host::find_gpus(host_.sysfs);
  has_unknown_device_ = jobs::could_be_confused(gpus_) && !jobs::events_name_devices(host_.sysfs);
  feed_->set_gpus(gpus_, has_unknown_device_);

  Inventory inventory;
  for (const host::Gpu& gpu : gpus_) {
    histories_.try_emplace(gpu.id, std::make_shared<JobHistory>());
    inventory.found.push_back(fmt::format("{} {}", gpu.key(), gpu.is_partitioned));
  }
  if (has_unknown_device_) inventory.found.emplace_back(kUnknownDevice);
  if (!gpus_.empty() && !host_.proc->has_host_pids()) inventory.notes = {note_on_container_pids()};
  inventory.offers = std::bind_front(&GpuScanner::offers, *this);
  return inventory;
}

std::vector<Offer> GpuScanner::offers(const OptionValues& values) const {
  const auto& options = values.get<Options>();
  const auto& of_oa = values.get<oa::Options>();
  std::vector<Offer> offers;
  for (const host::Gpu& gpu : gpus_) {
    const std::shared_ptr<JobHistory>& history = histories_.at(gpu.id);
    const std::size_t first = offers.size();
    // fdinfo comes first, so that each job behind the time that it finds is known in the same poll,
    // and because its usage is preferred.
    if (options.fdinfo)
      offers.push_back(
          fdinfo::make_offer(gpu.info(), {gpu, host_.proc, descriptors_, history, timed_gpus_}));
    if (options.jobs && jobs::has_jobs(gpu.driver))
      offers.push_back(jobs::make_offer(gpu.info(), {gpu, feed_, history, timed_gpus_}));
    if (options.npu && gpu.driver == npu::kDriver) offers.push_back(npu::make_offer(gpu));
    if (of_oa.enabled && gpu.is_intel())
      offers.push_back(oa::make_offer(gpu.info(), {host_, gpu, history, of_oa}));
    if (offers.size() > first) offers[first].aliases = aliases_of(gpu);
  }
  if (options.jobs && has_unknown_device_) {
    const std::string id{kUnknownDevice};
    offers.push_back(jobs::make_offer({id}, {std::nullopt, feed_, histories_.at(id), timed_gpus_}));
  }
  for (Offer& offer : offers) offer.proc = host_.proc;
  return offers;
}

}  // namespace accelstat::drm
