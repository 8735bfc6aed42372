#pragma once

#include <variant>
#include <vector>

#include "base/bytes.hpp"
#include "base/result.hpp"
#include "collectors/probes/wire.hpp"

namespace accelstat::feeds {

using ProbeRecord = std::variant<wire::Hello, wire::Gpu, wire::Kernels, wire::Dropped,
                                 wire::Trouble, wire::Trace, wire::TurnOver>;

/// The records of one packet from a probe, but for those of types that a later version has added.
Result<std::vector<ProbeRecord>> parse_probe_packet(Bytes packet);

}  // namespace accelstat::feeds
