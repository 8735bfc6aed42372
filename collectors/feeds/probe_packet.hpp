#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "base/bytes.hpp"
#include "base/result.hpp"
#include "collectors/probes/wire.hpp"

namespace accelstat::feeds {

/// A record with the text that follows its fields, which it borrows from the packet.
template <class Head>
struct WithText : Head {
  std::string_view text;
};

using ProbeRecord =
    std::variant<wire::Hello, wire::Gpu, wire::Kernels, wire::Dropped, wire::Trouble, wire::Trace,
                 wire::TurnOver, wire::Dispatch, WithText<wire::Ranges>, WithText<wire::Range>>;

/// The records of one packet from a probe, but for those of types that a later version has added.
Result<std::vector<ProbeRecord>> parse_probe_packet(Bytes packet);

}  // namespace accelstat::feeds
