#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "common/base/bytes.hpp"
#include "common/base/file.hpp"
#include "common/protocol/wire.hpp"

namespace accelstat::host {

struct ProbePacket {
  std::array<char, wire::kLargestPacket> bytes;
  ssize_t size;  ///< as recvmsg() gives it
  Descriptor passed;
  bool is_cut;
};

/// It does not wait.
void receive(int socket, ProbePacket& packet);

/// Only memory can be sealed, so reading it never waits, and it cannot change meanwhile.
Result<File> open_sealed(Descriptor memory, std::string name);

/// A record with the text that follows its fields, which it borrows from the packet.
template <class Head>
struct WithText : Head {
  std::string_view text;
};

using ProbeRecord =
    std::variant<wire::Hello, wire::Gpu, wire::Kernels, wire::Dropped, wire::Trouble, wire::Trace,
                 wire::GrantEnded, wire::Dispatch, WithText<wire::Ranges>, WithText<wire::Range>,
                 WithText<wire::KernelName>>;

/// The records of one packet from a probe, but for those of types that a later version has added.
Result<std::vector<ProbeRecord>> parse_probe_packet(Bytes packet);

}  // namespace accelstat::host
