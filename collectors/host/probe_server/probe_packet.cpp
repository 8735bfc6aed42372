#include "collectors/host/probe_server/probe_packet.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include "collectors/host/probe_server/discard.hpp"

namespace accelstat::host {
namespace {

template <class Record>
bool read_record(Bytes bytes, Record& record) {
  if (bytes.size() >= sizeof record) record = load<Record>(bytes.data());
  return bytes.size() >= sizeof record;
}

template <class Head>
bool read_record(Bytes bytes, WithText<Head>& record) {
  if (!read_record(bytes, static_cast<Head&>(record)) ||
      bytes.size() < sizeof(Head) + record.text_size)
    return false;
  record.text = {bytes.data() + sizeof(Head), record.text_size};
  return true;
}

/// Returns false if the record is too short for its type.
template <std::size_t Index = 0>
bool append_record(wire::Type type, Bytes bytes, std::vector<ProbeRecord>& records) {
  if constexpr (Index == std::variant_size_v<ProbeRecord>) {
    return true;
  } else {
    using Record = std::variant_alternative_t<Index, ProbeRecord>;
    if (type != Record::kType) return append_record<Index + 1>(type, bytes, records);
    return read_record(bytes, std::get<Record>(records.emplace_back(Record{})));
  }
}

}  // namespace

void receive(int socket, ProbePacket& packet) {
  iovec piece{packet.bytes.data(), packet.bytes.size()};
  // Room for as many as Linux passes, or it would close the rest on this thread.
  alignas(cmsghdr) std::array<char, CMSG_SPACE(253 * sizeof(int))> control{};
  msghdr message{};
  message.msg_iov = &piece;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  packet.size = ::recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  packet.is_cut = (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0;
  const cmsghdr* rights = packet.size >= 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return;
  const auto* numbers = reinterpret_cast<const char*>(CMSG_DATA(rights));
  packet.passed = Descriptor{load<int>(numbers)};
  for (std::size_t at = sizeof(int); CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
    packet.is_cut = true;
    discard(Descriptor{load<int>(numbers + at)});
  }
}

Result<File> open_sealed(Descriptor memory, std::string name) {
  constexpr int kSeals = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK;
  const int seals = ::fcntl(memory.get(), F_GET_SEALS);
  if (seals < 0 || (seals & kSeals) != kSeals) {
    discard(std::move(memory));
    return fail(Reason::corrupt, "a trace came without a sealed memfd");
  }
  return File::adopt(std::move(memory), std::move(name));
}

Result<std::vector<ProbeRecord>> parse_probe_packet(Bytes packet) {
  std::vector<ProbeRecord> records;
  while (!packet.empty()) {
    const auto header =
        packet.size() >= sizeof(wire::Header) ? load<wire::Header>(packet.data()) : wire::Header{};
    if (header.size < sizeof header || header.size > packet.size() ||
        !append_record(header.type, packet.first(header.size), records)) {
      return fail(Reason::corrupt, "a record's size does not fit its type or its packet");
    }
    packet = packet.subspan(header.size);
  }
  return records;
}

}  // namespace accelstat::host
