#pragma once

#include "collectors/collector.hpp"
#include "collectors/feeds/probe_hub.hpp"
#include "collectors/ranges/options.hpp"
#include "collectors/ranges/pairing.hpp"

namespace accelstat::ranges {

/// It also makes the series exist.
inline void report_losses(Sink& sink, Pairing::Losses losses, std::uint64_t lost_events) {
  sink.loss(feeds::name_of(wire::Drop::unmatched_end), losses.unmatched_ends);
  sink.loss(feeds::name_of(wire::Drop::unfinished), losses.unfinished);
  sink.loss("events", lost_events);
}

}  // namespace accelstat::ranges
