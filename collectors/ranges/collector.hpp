#pragma once

#include <memory>

#include "collectors/collector.hpp"
#include "collectors/host/host.hpp"
#include "collectors/ranges/options.hpp"

namespace accelstat::host {
class ProbeHub;
}

namespace accelstat::ranges {

struct Setup {
  Host host;
  std::shared_ptr<host::ProbeHub> hub;
  Options options;
};

/// Counts the ranges that the library reports, and those that programs write to tracefs.
Offer make_offer(const Setup& setup);

}  // namespace accelstat::ranges
