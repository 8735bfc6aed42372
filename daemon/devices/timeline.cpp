#include "daemon/devices/timeline.hpp"

#include "daemon/system/log.hpp"

namespace accelstat {
namespace {

/// Linux's ids are below this. Those of a device, and those for nobody known, are put above it.
constexpr std::uint64_t kHostIds = std::uint64_t{1} << 22U;

class QueuedTimeline final : public Timeline {
 public:
  QueuedTimeline(timeline::Queue& queue, DeviceInfo device, std::uint64_t number)
      : queue_(queue), device_(std::move(device)), number_(number) {}

  void add(const Owner& owner, timeline::Span span) override {
    queue_.add(event_of(device_, number_, owner, std::move(span)));
  }
  void drop(std::uint64_t count) override {
    if (count > 0) queue_.drop(count);
  }

 private:
  timeline::Queue& queue_;
  DeviceInfo device_;
  std::uint64_t number_;
};

}  // namespace

timeline::Event event_of(const DeviceInfo& device, std::uint64_t number, const Owner& owner,
                         timeline::Span span) {
  const std::uint64_t first = (1 + (2 * (number % 255))) * kHostIds;
  const auto track_of = [&](const Task& task, std::uint64_t from) -> timeline::Track {
    if (device.id_space != IdSpace::device) return {task.id, std::string{task.name}};
    return {from + 1 + (task.id % (kHostIds - 1)),
            fmt::format("{} {} on {}", task.name, task.id, device.id)};
  };
  const timeline::Track process =
      owner.process ? track_of(*owner.process, first)
                    : timeline::Track{first, fmt::format("unattributed on {}", device.id)};
  span.arguments.push_back({"device", device.id});
  return {std::move(span), process,
          owner.thread ? track_of(*owner.thread, first + kHostIds) : timeline::Track{process.id}};
}

void TimelineFile::open(const timeline::Options& options) {
  if (options.path.empty()) return;
  auto writer = std::make_unique<timeline::Writer>(options);
  const auto on_trouble = [](const std::string& trouble) {
    log::warn("timeline events are being dropped", {{"why", trouble}});
  };
  // Its trouble must never keep the metrics down, and each later write tries again.
  if (!writer->open()) on_trouble(writer->trouble());
  queue_.emplace(std::move(writer), on_trouble);
}

std::unique_ptr<Timeline> TimelineFile::for_device(const DeviceInfo& device) {
  if (!queue_) return nullptr;
  const std::uint64_t number = numbers_.try_emplace(device.id, numbers_.size()).first->second;
  return std::make_unique<QueuedTimeline>(*queue_, device, number);
}

std::optional<timeline::Tally> TimelineFile::tally() const {
  return queue_ ? std::optional{queue_->tally()} : std::nullopt;
}

}  // namespace accelstat
