#include "probes/ranges/cuda_ranges.hpp"

#include <cmath>

#include "probes/client/link.hpp"

namespace accelstat::ranges {
namespace {

/// Null if that fails. In a stream that is being captured, the event would join the graph.
void* record_event(void* stream) {
  const CudaDriver* cuda = CudaDriver::find();
  int is_capturing = 0;
  void* event = nullptr;
  if (cuda == nullptr || cuda->is_capturing(stream, &is_capturing) != CudaDriver::kSuccess ||
      is_capturing != 0 || cuda->create_event(&event, 0) != CudaDriver::kSuccess) {
    return nullptr;
  }
  if (cuda->record_event(event, stream) == CudaDriver::kSuccess) return event;
  cuda->destroy_event(event);
  return nullptr;
}

void destroy_events(std::initializer_list<void*> events) {
  for (void* event : events) {
    if (event != nullptr) CudaDriver::find()->destroy_event(event);
  }
}

}  // namespace

void CudaRanges::begin(const Call& call, const timeline::Track& thread, void* stream) {
  const Key key{thread.id, stream, call.channel, kept_of(call.tag)};
  if (const std::lock_guard lock{mutex_}; open_.contains(key)) return;
  Range range{{timeline::Kind::cuda_range, call, thread}, tools_.start_nvtx(call)};
  range.record.start_ns = probes::nanoseconds_now();
  range.begin = record_event(stream);
  if (range.begin != nullptr) {
    int device = 0;
    CudaDriver::find()->get_context(&range.context);
    CudaDriver::find()->get_device(&device);
    if (call.device == nullptr) range.record.device = std::to_string(device).insert(0, "GPU ");
  }
  std::unique_lock lock{mutex_};
  auto oldest = open_.add(key, std::move(range));
  lock.unlock();
  if (!oldest) return;
  tools_.end_nvtx(oldest->nvtx_range);
  give_up(*oldest, wire::Drop::unfinished);
}

void CudaRanges::end(const Call& call, std::uint64_t thread, void* stream) {
  std::unique_lock lock{mutex_};
  auto range = open_.take({thread, stream, call.channel, std::string{kept_of(call.tag)}});
  const bool has_room = unsettled_ < kMostRanges;
  lock.unlock();
  if (!range) {
    outbox_.drop(wire::Drop::unmatched_end);
    return;
  }
  if (range->begin != nullptr && has_room) range->end = record_event(stream);
  tools_.end_nvtx(range->nvtx_range);
  if (range->end == nullptr) {
    give_up(*range, has_room ? wire::Drop::untimed : wire::Drop::no_room);
    return;
  }
  lock.lock();
  ended_.push_back(*std::move(range));
  ++unsettled_;
}

void CudaRanges::give_up_filtered() {
  std::unique_lock lock{mutex_};
  const auto ranges =
      open_.take_if([](const Range& range) { return range.record.is_filtered_out(); });
  lock.unlock();
  for (const Range& range : ranges) {
    tools_.end_nvtx(range.nvtx_range);
    give_up(range, wire::Drop::unfinished);
  }
}

void CudaRanges::count_open() {
  const std::lock_guard lock{mutex_};
  outbox_.drop(wire::Drop::unfinished, open_.size() + ended_.size());
  open_.clear();
  unsettled_ -= std::exchange(ended_, {}).size();
}

void CudaRanges::give_up(const Range& range, wire::Drop reason) {
  destroy_events({range.begin, range.end});
  outbox_.drop(reason);
}

bool CudaRanges::collect() {
  std::unique_lock lock{mutex_};
  std::list<Range> ranges = std::exchange(ended_, {});
  lock.unlock();
  if (ranges.empty()) return false;
  // Or our queries would break a capture that any thread of the program has begun.
  int mode = CudaDriver::kRelaxedCapture;
  CudaDriver::find()->exchange_capture_mode(&mode);
  const std::size_t settled = ranges.remove_if([this](Range& range) { return settle(range); });
  lock.lock();
  unsettled_ -= settled;
  ended_.splice(ended_.begin(), ranges);
  return !ended_.empty();
}

bool CudaRanges::settle(Range& range) {
  const CudaDriver& cuda = *CudaDriver::find();
  if (cuda.push_context(range.context) != CudaDriver::kSuccess) {
    outbox_.drop(wire::Drop::untimed);  // its events have gone with their context
    return true;
  }
  float milliseconds = 0;
  CudaDriver::Status status = cuda.query_event(range.end);
  const bool has_ended = status != CudaDriver::kNotReady;
  if (status == CudaDriver::kSuccess)
    status = cuda.time_between(&milliseconds, range.begin, range.end);
  if (status == CudaDriver::kSuccess && milliseconds >= 0) {
    destroy_events({range.begin, range.end});
    range.record.nanoseconds = static_cast<std::uint64_t>(std::llround(double{milliseconds} * 1e6));
    const std::uint64_t thread = range.record.thread.id;
    outbox_.count(thread, std::move(range.record));
  } else if (has_ended) {
    give_up(range, wire::Drop::untimed);
  }
  cuda.pop_context(&range.context);
  return has_ended;
}

}  // namespace accelstat::ranges
