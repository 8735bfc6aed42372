#pragma once

#include "collectors/collector.hpp"
#include "collectors/model/losses.hpp"
#include "collectors/ranges/pairing.hpp"

namespace accelstat::ranges {

/// It also makes the series exist.
inline void report_losses(Sink& sink, Pairing::Losses losses, std::uint64_t lost_events) {
  sink.loss(loss_for(wire::Drop::unmatched_end), losses.unmatched_ends);
  sink.loss(loss_for(wire::Drop::unfinished), losses.unfinished);
  sink.loss(kLostEvents, lost_events);
}

}  // namespace accelstat::ranges
