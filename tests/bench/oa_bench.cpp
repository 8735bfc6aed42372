#include <fmt/core.h>

#include <stdexcept>

#include "collectors/drm/oa/decoder.hpp"
#include "collectors/drm/oa/sums.hpp"
#include "collectors/simulated/oa_recording.hpp"
#include "tests/bench/bench.hpp"
#include "tests/support/igt.hpp"
#include "tests/support/must.hpp"

namespace accelstat::bench {
namespace {

constexpr double kSpeedUpTarget = 10;
constexpr std::size_t kRecordSize = 264;
/// What a read of 256 KB holds.
constexpr std::size_t kReports = std::size_t{256} * 1024 / kRecordSize;
constexpr int kReads = 50;

/// IGT leaves this to its caller. With the count by value it is vectorised, and costs IGT little.
void add(test::Igt::Deltas& sums, const test::Igt::Deltas& deltas, std::size_t fields) {
  for (std::size_t field = 0; field < fields; ++field) sums[field] += deltas[field];
}

void measure(std::uint32_t pci_id, std::size_t fields) {
  const oa::Platform platform = oa::platform_of(pci_id).value();
  const oa::Format format = platform.format();
  const std::string read =
      simulated::generate_oa_recording({.pci_id = pci_id, .reports = kReports}).reports;

  oa::Summer ours{format};
  oa::RecordSplitter splitter;
  oa::Decoder decoder{platform};
  const auto take = [&](const oa::Interval& interval) {
    ours.add(interval.before, interval.after);
  };
  const test::Igt igt{pci_id};
  test::Igt::Deltas theirs{};
  const Race best = race(
      40,
      [&] {
        for (int count = 0; count < kReads; ++count) {
          decoder.forget();
          test::must(splitter.feed(read, [&](oa::RecordType type, Bytes payload) {
            return decoder.add(type, payload, take);
          }));
          ours.settle();
          decoder.keep();
        }
      },
      [&] {
        for (int count = 0; count < kReads; ++count) {
          for (std::size_t at = kRecordSize; at < read.size(); at += kRecordSize) {
            add(theirs, igt.accumulate(&read[at - kRecordSize], &read[at]), fields);
          }
        }
      });
  if (ours.take()[oa::field_of(format, oa::Bank::c, 7).value()] != theirs.at(fields - 1)) {
    throw std::runtime_error{"the sums differ from IGT's"};
  }
  const double pairs = kReads * (kReports - 1);
  const double ratio = best.baseline / best.ours;
  fmt::print("{:<26}{:>7}{:>9.1f}{:>9.1f}{:>7.1f}{:>8.0f}  {}\n", platform.name, fields,
             best.ours / pairs * 1e9, best.baseline / pairs * 1e9, ratio, kSpeedUpTarget,
             verdict(ratio >= kSpeedUpTarget));
}

}  // namespace

void oa_accumulation() {
  fmt::print(
      "\nOA: all counters of a report, on reads of 256 KB; times as fast as IGT's library\n");
  if (!test::Igt::is_installed()) {
    fmt::print("This needs {}.\n", test::Igt::kHint);
    return;
  }
  fmt::print("{:<26}{:>7}{:>9}{:>9}{:>7}{:>8}\n", "GPU", "fields", "ours ns", "IGT ns", "ratio",
             "target");
  measure(0x9a49, 54);
  measure(0x7d55, 56);
  measure(0x0416, 62);
}

}  // namespace accelstat::bench
