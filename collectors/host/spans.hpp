#pragma once

#include <utility>
#include <vector>

#include "collectors/host/proc/processes.hpp"
#include "common/timeline/span.hpp"

namespace accelstat::host {

/// What a feed has for the timeline, until a device's next poll.
struct Spans {
  static constexpr std::size_t kMostSpans = 65536;

  void add(IdentityPtr who, timeline::Span span) {
    if (kept.size() < kMostSpans) {
      kept.emplace_back(std::move(who), std::move(span));
    } else {
      ++dropped;
    }
  }

  /// `timeline` is a collector's, and may be null.
  void write_to(auto* timeline) const {
    if (timeline == nullptr) return;
    for (const auto& [who, span] : kept) timeline->add(who ? owner_of(*who) : Owner{}, span);
    timeline->drop(dropped);
  }

  std::vector<std::pair<IdentityPtr, timeline::Span>> kept{};
  std::uint64_t dropped = 0;
};

}  // namespace accelstat::host
