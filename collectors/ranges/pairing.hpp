#pragma once

#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "collectors/host/proc/tasks.hpp"
#include "collectors/ranges/atrace.hpp"
#include "common/protocol/open_ranges.hpp"
#include "common/timeline/span.hpp"

namespace accelstat::ranges {

/// A range that has ended, or a marker.
struct Paired {
  host::IdentityPtr who;  ///< of an asynchronous range: who began it
  timeline::Kind kind;
  std::uint16_t channel;
  std::string tag;
  std::uint64_t start_ns;
  std::uint64_t nanoseconds = 0;

  [[nodiscard]] timeline::Span span() const;
};

/// Joins markers into ranges. They come in order of time.
class Pairing {
 public:
  /// Of all threads together; and of asynchronous ranges, as many again.
  static constexpr std::size_t kMostOpen = 32768;

  struct Losses {
    std::uint64_t unmatched_ends = 0;
    std::uint64_t unfinished = 0;
  };

  explicit Pairing(std::function<void(const Paired&)> take) : take_(std::move(take)) {}

  /// `who` has a thread.
  void add(std::uint64_t time_ns, const host::IdentityPtr& who, const Marker& marker);
  /// For when markers were lost, since an end does not say what it ends; and for a file's end.
  void abandon_all();

  Losses take_losses() { return std::exchange(losses_, {}); }

 private:
  /// The process, the cookie, the channel, and the track or else the tag.
  using AsyncKey = std::tuple<std::uint64_t, std::int64_t, std::uint16_t, std::string>;

  void begin_async(const AsyncKey& key, Paired range);
  void push(Paired range);
  std::optional<Paired> pop(const host::HostTask& thread);
  void abandon_stalest();
  void complete(std::optional<Paired> range, std::uint64_t time_ns);

  std::function<void(const Paired&)> take_;
  std::map<std::uint64_t, std::vector<Paired>> stacks_;  ///< by thread; none is empty
  std::size_t stacked_ = 0;
  OpenRanges<AsyncKey, Paired> async_{kMostOpen};
  Losses losses_;
};

}  // namespace accelstat::ranges
