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

void Attribution::report(Sink& sink, Meter meter, drm::Shared& shared, bool is_last) {
  drm::JobHistory& history = shared.history;
  std::set<std::uint64_t> untraced = history.take_untraced_processes();
  untraced.merge(std::exchange(last_untraced_, untraced));
  const std::optional<Time> known_until = history.known_until();
  std::map<std::string_view, std::uint64_t> reasons{
      {kShared, 0}, {kLost, 0}, {kNoSource, 0}, {kNoJob, 0}};
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const Slice& slice = waiting_.front();
    if (!is_last && known_until && slice.time.second > *known_until) break;
    const auto [who, reason] = judge(slice, history, untraced);
    shared.owners.add(sink, meter, who, slice.work);
    if (!reason.empty()) reasons[reason] += slice.work[Quantity::cycles];
  }
  for (const auto& [reason, cycles] : reasons) sink.count(kUnattributedCycles, reason, cycles);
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

void Estimate::report(Sink& sink, Meter meter, drm::Shared& shared, Time now, bool is_last) {
  if (now < window_end_ && !is_last) return;
  window_end_ = now + kWindow;
  for (const auto& [pid, share] : shared.history.take_shares()) {
    shares_[pid] = {share.process, shares_[pid].busy_ns + share.busy_ns};
  }
  // Where only one of the two has seen work, the other gets one more window to do so.
  const bool is_lopsided = shares_.empty() != (work_ == Work{});
  has_waited_ = is_lopsided && !has_waited_ && !is_last;
  if (!has_waited_) share_out(sink, meter, shared.owners);
}

void Estimate::share_out(Sink& sink, Meter meter, host::Owners& owners) {
  Work rest = std::exchange(work_, {});
  drm::JobHistory::Shares shares = std::exchange(shares_, {});
  if (shares.empty()) shares[0] = {nullptr, 1};
  std::uint64_t rest_ns = 0;
  for (const auto& [pid, share] : shares) rest_ns += share.busy_ns;
  // Each takes its part of what is left, so the parts add up exactly.
  for (const auto& [pid, share] : shares) {
    Work part;
    for (const auto& [counted, estimated] : kEstimates) {
      part[estimated] =
          static_cast<std::uint64_t>(__uint128_t{rest[counted]} * share.busy_ns / rest_ns);
      rest[counted] -= part[estimated];
    }
    rest_ns -= share.busy_ns;
    if (part != Work{}) owners.add(sink, meter, share.process, part);
  }
}

}  // namespace accelstat::oa
