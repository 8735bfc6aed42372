#include "daemon/devices/timeline.hpp"

#include "daemon/system/log.hpp"

namespace accelstat {
namespace {

/// Linux's ids are below this. Those of a device, and those for nobody known, are put above it.
constexpr std::uint64_t kHostIds = std::uint64_t{1} << 22U;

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

}  // namespace

void Tracks::tap(const DeviceInfo& device, Recorder::Hooks& hooks, Take take) {
  const std::lock_guard lock{mutex_};
  const std::uint64_t number = numbers_.try_emplace(device.id, numbers_.size()).first->second;
  hooks.on_span = [device, number, take = std::move(take)](const Owner& owner,
                                                           timeline::Span span) {
    take(event_of(device, number, owner, std::move(span)));
  };
}

Result<void> Timeline::open(const timeline::Options& options) {
  if (options.path.empty()) return {};
  auto writer = std::make_unique<timeline::Writer>(options);
  const auto on_trouble = [](const std::string& trouble) {
    log::warn("timeline events are being dropped", {{"why", trouble}});
  };
  if (!writer->open()) {
    // A full disk must not keep the counters from starting; a wrong path is the operator's to mend.
    if (!writer->is_disk_full())
      return fail(Reason::failed, "--timeline.file: {}", writer->trouble());
    on_trouble(writer->trouble());
  }
  queue_.emplace(std::move(writer), on_trouble);
  return {};
}

void Timeline::tap(const DeviceInfo& device, Recorder::Hooks& hooks) {
  if (!queue_) return;
  tracks_.tap(device, hooks, [this](timeline::Event event) { queue_->add(std::move(event)); });
  hooks.on_dropped_spans = [this](std::uint64_t count) { queue_->drop(count); };
}

std::optional<timeline::Tally> Timeline::tally() const {
  return queue_ ? std::optional{queue_->tally()} : std::nullopt;
}

}  // namespace accelstat
