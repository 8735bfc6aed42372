#include "collectors/feeds/probe_packet.hpp"

namespace accelstat::feeds {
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

}  // namespace accelstat::feeds
