#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "collectors/host/proc/proc.hpp"
#include "collectors/host/proc/process_list.hpp"
#include "common/base/clock.hpp"
#include "common/base/result.hpp"

namespace accelstat::host {

/// A device node's major and minor number.
using NodeNumber = std::pair<std::uint32_t, std::uint32_t>;

/// From the kernel's name for a DRM or accelerator node: card0, renderD128, accel0.
std::optional<NodeNumber> node_named(std::string_view name);

/// A descriptor of a process.
struct OpenDescriptor {
  std::uint64_t pid;
  std::uint64_t descriptor;

  auto operator<=>(const OpenDescriptor&) const = default;
};

/// Finds which processes have a GPU open. It only reads links, so it never waits for a driver.
///
/// A process has its turn at once when it is new, and then less often as it ages. It is searched
/// only if it has run since its last turn. Any thread may call this; the first to find it stale
/// does the work.
class DescriptorScan {
 public:
  /// The longest that a process goes without a look, unless the polls are further apart still.
  static constexpr Duration kLongestRest = std::chrono::seconds{25};

  struct Request {
    Time now;
    std::span<const NodeNumber> nodes;
    Duration poll_interval;
    /// Every process must have been looked at since then.
    Time complete_since;
    /// Processes that are known to use the GPU. One with no node of it is due at once, and any
    /// other soon.
    std::set<std::uint64_t> suspects{};
    std::function<bool()> keep_going;
    /// If not null, it gets the pids whose last search has not returned yet.
    std::set<std::uint64_t>* unanswered = nullptr;
  };

  /// What one look at a process's descriptors found.
  struct Search {
    std::vector<std::pair<std::uint64_t, NodeNumber>> nodes;  ///< by descriptor
    std::uint64_t born = 0;                                   ///< as in HostTask
    std::size_t descriptors = 0;
    bool was_refused = false;
    bool has_failed = false;  ///< for want of descriptors or memory
  };

  explicit DescriptorScan(std::shared_ptr<Proc> proc) : proc_(std::move(proc)) {}

  Result<std::set<OpenDescriptor>> find(const Request& request);

  /// Whether the descriptor leads to one of `nodes` at this moment. find() may be 25 s behind.
  [[nodiscard]] bool still_holds(const OpenDescriptor& holder,
                                 std::span<const NodeNumber> nodes) const;

  /// Looks that were refused, since the daemon began.
  [[nodiscard]] std::uint64_t refusals() const { return refusals_; }

  /// True only once, so that one device logs the remedy for all.
  bool is_first_to_warn() { return !has_warned_.exchange(true); }

 private:
  struct Process {
    Time found;
    Time due;
    std::uint64_t born = 0;
    std::optional<std::uint64_t> progress{};  ///< before its last search
    std::future<Search> search{};             ///< valid while a search is overdue
  };

  Result<void> refresh(const Request& request);
  [[nodiscard]] std::set<OpenDescriptor> holders_of(std::span<const NodeNumber> nodes) const;
  void add_newcomers(std::span<const std::uint64_t> pids, Time found, Time now);
  /// Forgets those that have gone, and returns those that are to be searched.
  std::vector<std::uint64_t> take_turns(const Request& request, bool is_complete);
  /// Returns for how many of `pids`, from the front, it has done what can be done now.
  std::size_t look_at(std::span<const std::uint64_t> pids);
  void take_answer(std::uint64_t pid);

  std::shared_ptr<Proc> proc_;
  std::atomic<std::uint64_t> refusals_ = 0;
  std::atomic<bool> has_warned_ = false;

  std::mutex mutex_;
  ProcessList list_{proc_->folder()};
  std::unordered_map<std::uint64_t, Process> processes_;
  /// By pid, for the few that have any: the descriptors and their nodes.
  std::unordered_map<std::uint64_t, std::vector<std::pair<std::uint64_t, NodeNumber>>> open_nodes_;
  std::set<std::uint64_t> unanswered_;

  Time listed_at_ = Time::min();
  Time completed_at_ = Time::min();
};

}  // namespace accelstat::host
