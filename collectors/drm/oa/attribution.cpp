#include "collectors/drm/oa/attribution.hpp"

#include <array>
#include <map>

namespace accelstat::oa {
namespace {

using namespace std::chrono_literals;
using Kind = drm::JobHistory::Verdict::Kind;

constexpr std::string_view kShared = "shared";
constexpr std::string_view kLost = "lost";
constexpr std::string_view kNoSource = "no_source";
constexpr std::string_view kNoJob = "no_job";

/// fdinfo and the OA stream lag by different amounts, which matters less in a longer time.
constexpr Duration kWindow = 500ms;
/// No slice is older than this when it is first read, but for a part of a poll's interval.
constexpr Duration kHistory = 2s;

constexpr std::array kEstimates{
    std::pair{Quantity::cycles, Quantity::estimated_cycles},
    std::pair{Quantity::instructions, Quantity::estimated_instructions}};

/// An owner, or the reason for none.
std::pair<host::IdentityPtr, std::string_view> judge(const Slice& slice,
                                                     const drm::JobHistory& history,
                                                     const std::set<std::uint64_t>& untraced) {
  if (slice.has_loss) return {nullptr, kLost};
  if (!history.known_until()) return {nullptr, kNoSource};
  const auto [kind, who] = history.who_ran(slice.time.first, slice.time.second);
  if (kind == Kind::unknown) return {nullptr, kLost};
  if (kind == Kind::nobody) return {nullptr, kNoJob};
  if (kind == Kind::shared) return {nullptr, kShared};
  if (untraced.empty()) return {who, who->process ? "" : kNoSource};
  // If only its own process did unseen work, that is still certain.
  if (!who->process || untraced != std::set{who->process->id}) return {nullptr, kShared};
  return {std::make_shared<host::Identity>(who->without_thread()), ""};
}

}  // namespace

void Attribution::report(Sink& sink, Meter meter, drm::JobHistory& history, bool is_last) {
  std::set<std::uint64_t> untraced = history.take_untraced_processes();
  untraced.merge(std::exchange(last_untraced_, untraced));
  const std::optional<Time> known_until = history.known_until();
  std::map<std::string_view, std::uint64_t> reasons{
      {kShared, 0}, {kLost, 0}, {kNoSource, 0}, {kNoJob, 0}};
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const Slice& slice = waiting_.front();
    if (!is_last && known_until && slice.time.second > *known_until) break;
    const auto [who, reason] = judge(slice, history, untraced);
    meter.add_for(who, slice.work);
    if (!reason.empty()) reasons[reason] += slice.work[Quantity::cycles];
  }
  for (const auto& [reason, cycles] : reasons) {
    sink.record(kUnattributedCycles, {reason}, static_cast<double>(cycles));
  }
  if (known_until) history.forget_before(*known_until - kHistory);
}

std::vector<Measure> Estimate::measures_for(std::span<const Measure> exact) {
  std::vector<Measure> measures;
  for (const Measure& measure : exact) {
    for (const auto& [counted, estimated] : kEstimates) {
      if (measure.quantity == counted) measures.push_back({estimated, Method::estimated});
    }
  }
  return measures;
}

void Estimate::add(const Work& counted) {
  for (const auto& [exact, estimated] : kEstimates) work_[estimated] += counted[exact];
}

void Estimate::report(Meter meter, Time now, bool is_last) {
  if (now < window_end_ && !is_last) return;
  window_end_ = now + kWindow;
  // Where only one of the two has seen work, the other gets one more window to do so. It gets
  // no further ones while that lasts, or the figures would alternate between 0 and twice the truth.
  const bool is_lopsided = (shares_.total() == 0) != (work_ == Work{});
  if (!std::exchange(was_lopsided_, is_lopsided) && is_lopsided && !is_last) return;
  shares_.divide(work_, [&](const host::IdentityPtr& who, const Work& part) {
    if (part != Work{}) meter.add_for(who, part);
  });
  shares_ = {};
  work_ = {};
}

}  // namespace accelstat::oa
