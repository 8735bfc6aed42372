// librocprof-trace-decoder 0.1.6. It decodes nothing: its traces are text that says what to do.
//   crash | hang | waves COUNT CYCLES | unstarted END | traced CYCLES INSTRUCTIONS | info NUMBER
//   no-core, which fails if a crash could leave a core

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "tests/stand_ins/runtime.hpp"

namespace {

using stand_in::Struct;
using OnData = std::uint64_t(char**, std::uint64_t*, void*);
using OnRecords = int(int, void*, std::uint64_t, void*);

constexpr int kBadData = 4;
constexpr std::uint32_t kValu = 6;

bool may_dump_core() {
  rlimit limit{};
  return ::prctl(PR_GET_DUMPABLE) != 0 || ::getrlimit(RLIMIT_CORE, &limit) != 0 ||
         limit.rlim_max != 0;
}

struct Output {
  void waves(std::uint64_t count, std::uint64_t cycles, std::uint64_t start = 100) const {
    std::vector<Struct<32>> events;
    for (std::uint64_t wave = 0; wave < count; ++wave) {
      // The upper flags are version 0.2's.
      events.emplace_back().put(16, start).put(27, static_cast<std::uint8_t>(wave)).put(28, 0x11U);
      events.emplace_back()
          .put(16, start + cycles)
          .put(27, static_cast<std::uint8_t>(wave))
          .put(28, 0x10U);
    }
    on_records(1, events.data(), events.size(), user);
  }

  void traced(std::uint64_t cycles, std::uint64_t count) const {
    std::vector<Struct<32>> instructions(count, Struct<32>{}.put(0, kValu | (9U << 8U)));
    Struct<64> wave;
    wave.put(16, 100L)
        .put(24, 100 + cycles)
        .put(40, count)
        .put(56, static_cast<void*>(instructions.data()));
    on_records(3, &wave, 1, user);
  }

  OnRecords* on_records;
  void* user;
};

}  // namespace

STAND_IN_EXPORT int rocprof_trace_decoder_parse_data(OnData* on_data, OnRecords* on_records,
                                                     void* on_isa, void* user) {
  char* bytes = nullptr;
  std::uint64_t size = 0;
  if (on_isa == nullptr) std::ignore = std::raise(SIGSEGV);
  if (on_data(&bytes, &size, user) == 0) return 0;
  std::istringstream script{{bytes, size}};
  if (on_data(&bytes, &size, user) != 0) return kBadData;  // a trace in pieces
  on_records(0, reinterpret_cast<void*>(9), 0,
             user);  // NOLINT(performance-no-int-to-ptr): the chip
  const Output output{on_records, user};
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  for (std::string word; script >> word;) {
    while (word == "hang") ::pause();
    if (word == "no-core" && !may_dump_core()) continue;
    if (word == "crash") {
      std::ignore = std::signal(SIGSEGV, SIG_DFL);  // and not a sanitizer's
      std::ignore = std::raise(SIGSEGV);
    } else if (word == "waves" && script >> first >> second) {
      output.waves(first, second);
    } else if (word == "unstarted" && script >> first) {
      output.waves(1, first, 0);  // the library makes up a start at 0
    } else if (word == "traced" && script >> first >> second) {
      output.traced(first, second);
    } else if (int info = 0; word == "info" && script >> info) {
      on_records(4, &info, 1, user);
    } else {
      return kBadData;
    }
  }
  return 0;
}

STAND_IN_EXPORT const char* rocprof_trace_decoder_get_info_string(int info) {
  return info == 1 ? "data was lost" : nullptr;
}

STAND_IN_EXPORT const char* rocprof_trace_decoder_get_status_string(int status) {
  return status == kBadData ? "invalid shader data" : nullptr;
}
