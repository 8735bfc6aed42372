#include "collectors/amd/sqtt/amd_decoder.hpp"

#include <map>
#include <set>
#include <utility>

#include "collectors/amd/sqtt/shader_clock.hpp"
#include "common/base/bytes.hpp"
#include "common/base/library.hpp"

namespace accelstat::sqtt {
namespace {

// The library's interface, from 0.1.2 to 0.2.

struct Address {
  std::uint64_t offset;
  std::uint64_t code_object;
};

struct OccupancyRecord {
  Address kernel;
  std::uint64_t time;
  std::uint8_t unused;
  std::array<std::uint8_t, 3> place;  ///< compute unit, SIMD, slot
  std::uint32_t flags;                ///< bit 0: it starts
};

struct InstructionRecord {
  std::uint8_t category;  ///< a Kind plus 1
  std::array<char, 31> unread;
};

struct WaveRecord {
  std::array<char, 16> unread;
  std::int64_t begin;
  std::int64_t end;
  std::uint64_t state_count;
  std::uint64_t instruction_count;
  const void* states;
  const InstructionRecord* instructions;
};

struct RealtimeRecord {
  std::int64_t shader_clock;
  std::uint64_t reference_clock;
  std::uint64_t unused;
};

static_assert(sizeof(OccupancyRecord) == 32 && sizeof(InstructionRecord) == 32 &&
              sizeof(WaveRecord) == 64 && sizeof(RealtimeRecord) == 24);

constexpr int kOccupancy = 1;
constexpr int kWave = 3;
constexpr int kInfo = 4;
constexpr int kRealtime = 7;
constexpr int kReferenceHertz = 8;
constexpr int kDispatch = 10;

constexpr int kDataLost = 1;
constexpr int kStitchIncomplete = 2;
constexpr int kBadArgument = 3;
constexpr int kNotImplemented = 5;

using OnData = std::uint64_t(char** buffer, std::uint64_t* size, void* user);
using OnRecords = int(int type, void* records, std::uint64_t count, void* user);
using OnInstruction = int(char* text, std::uint64_t* bytes, std::uint64_t* size, Address,
                          void* user);
using ParseData = int(OnData*, OnRecords*, OnInstruction*, void* user);

/// Adds up the library's records as Tally does our decoder's events.
struct RecordSum {
  void add(const OccupancyRecord& event) {
    const bool starts = (event.flags & 1U) != 0;
    if (starts && event.time == 0) return;  // made up by the library, for an end that has none
    const auto started = running.extract(event.place);
    if (starts) {
      summary.unfinished_waves += started ? 1 : 0;
      ++summary.waves;
      running[event.place] = event.time;
    } else if (started) {
      summary.wave_cycles += growth(started.mapped(), event.time);
    } else {
      ++summary.unstarted_waves;
    }
  }

  void add(const WaveRecord& wave) {
    Instructions issued;
    for (const auto& instruction : std::span{wave.instructions, wave.instruction_count}) {
      const std::size_t kind = instruction.category - std::size_t{1};
      if (kind < kKindNames.size()) ++issued.values.at(kind);
    }
    if (issued.sum() == 0) return;
    ++summary.sampled_waves;
    summary.cycles +=
        growth(static_cast<std::uint64_t>(wave.begin), static_cast<std::uint64_t>(wave.end));
    summary.instructions += issued;
  }

  void add(const RealtimeRecord& time) {
    if (time.reference_clock < latest_reference) return;
    latest_reference = time.reference_clock;
    clock.record(static_cast<std::uint64_t>(time.shader_clock), time.reference_clock, 64);
  }

  void add(int info) {
    infos.insert(info);
    summary.lost_packets += info == kDataLost ? 1 : 0;
  }

  template <class Record>
  void add_all(const void* records, std::uint64_t count) {
    for (const Record& record : std::span{static_cast<const Record*>(records), count}) add(record);
  }

  Summary finish() {
    summary.unfinished_waves += running.size();
    summary.shader_hertz = clock.hertz();
    return summary;
  }

  std::span<char> unread;
  Summary summary{};
  std::map<std::array<std::uint8_t, 3>, std::uint64_t> running{};  ///< since when, by place
  std::set<int> infos{};
  ShaderClock clock{};
  std::uint64_t latest_reference = 0;
};

/// All at once: the library takes each buffer for a whole trace.
std::uint64_t on_data(char** buffer, std::uint64_t* size, void* user) {
  const auto bytes = std::exchange(static_cast<RecordSum*>(user)->unread, {});
  *buffer = bytes.data();
  return *size = bytes.size();
}

int on_records(int type, void* records, std::uint64_t count, void* user) {
  RecordSum& sum = *static_cast<RecordSum*>(user);
  if (type == kOccupancy) sum.add_all<OccupancyRecord>(records, count);
  if (type == kWave) sum.add_all<WaveRecord>(records, count);
  if (type == kInfo) sum.add_all<int>(records, count);
  if (type == kRealtime) sum.add_all<RealtimeRecord>(records, count);
  if (type == kReferenceHertz)
    sum.clock.set_reference_hertz(load<std::uint64_t>(static_cast<char*>(records)));
  if (type == kDispatch) sum.summary.dispatches += count;
  return 0;
}

/// No count needs the code, which we do not have.
int on_instruction(char* /*text*/, std::uint64_t* /*bytes*/, std::uint64_t* /*size*/,
                   Address /*address*/, void* /*user*/) {
  return kBadArgument;
}

std::string_view text_or_none(const char* text) { return text != nullptr ? text : "no text"; }

}  // namespace

Result<AmdDecoder> AmdDecoder::load(const std::filesystem::path& library) {
  constexpr std::string_view kRemedy =
      "set collector.sqtt.decoder-library to AMD's librocprof-trace-decoder.so";
  const auto loaded = load_library(library);
  if (!loaded) return fail(Reason::failed, "cannot load {}; {}", loaded.error().message, kRemedy);
  AmdDecoder decoder;
  Binder binder{*loaded};
  binder.required(decoder.parse_data_, "rocprof_trace_decoder_parse_data");
  binder.required(decoder.info_string_, "rocprof_trace_decoder_get_info_string");
  binder.required(decoder.status_string_, "rocprof_trace_decoder_get_status_string");
  if (binder.missing().empty()) return decoder;
  return fail(Reason::failed, "{} lacks {}; {}", library.native(), binder.missing(), kRemedy);
}

Result<Summary> AmdDecoder::decode(std::span<char> trace, std::vector<std::string>& notes) const {
  if (trace.empty()) return fail(Reason::corrupt, "empty: the tracer wrote nothing");
  RecordSum sum{trace};
  const int status =
      reinterpret_cast<ParseData*>(parse_data_)(on_data, on_records, on_instruction, &sum);
  for (const int info : sum.infos) {
    notes.push_back(fmt::format("the decoder library says: {}{}", text_or_none(info_string_(info)),
                                info == kStitchIncomplete ? " (no count depends on this)" : ""));
  }
  if (status == 0) return sum.finish();
  return fail(status == kNotImplemented ? Reason::unsupported : Reason::corrupt,
              "the decoder library failed with status {}: {}", status,
              text_or_none(status_string_(status)));
}

}  // namespace accelstat::sqtt
