#include "collectors/simulated/oa_unit.hpp"

#include "common/base/bytes.hpp"

namespace accelstat::simulated {
namespace {

using oa::Generation;

std::uint32_t valid_bit(Generation generation) {
  return 1U << (generation == Generation::gen8 ? 25 : 16);
}

void put32(std::string& report, std::size_t offset, std::uint64_t value) {
  store(&report.at(offset), static_cast<std::uint32_t>(value));
}

void put_a_counters(std::string& report, const OaUnit& unit) {
  if (unit.generation == Generation::haswell) {
    for (std::size_t i = 0; i < 45; ++i) put32(report, 12 + (4 * i), unit.counters.at(i));
    return;
  }
  for (std::size_t i = 0; i < 36; ++i) put32(report, 16 + (4 * i), unit.counters.at(i));
  for (std::size_t i = 0; i < 32; ++i) {
    report.at(160 + i) = static_cast<char>(unit.counters.at(i) >> 32);
  }
  if (unit.generation == Generation::xe_hpg) {
    put32(report, 160, unit.counters[36]);
    put32(report, 184, unit.counters[37]);
  }
}

}  // namespace

void OaUnit::reset(Generation of) {
  *this = {};
  generation = of;
  busy_counter = of == Generation::haswell ? 41 : 0;
  instruction_counter = counters.size();
  clock = -std::uint64_t{5'000'000};
  counters.fill(-std::uint64_t{3'000'000});
  b_and_c.fill(-std::uint64_t{4'000'000});
}

void OaUnit::run(std::uint64_t clocks, std::uint64_t busy) {
  clock += clocks;
  for (std::size_t i = 0; i < counters.size(); ++i) {
    // The first few count threads, and the others are sums over all EUs.
    std::uint64_t events = i < 7 ? busy * (i + 1) / 1000 : busy * (3 + (i * 7 % 11)) / 2;
    if (i == busy_counter) events = busy;
    if (i == instruction_counter) events = busy * kInstructionsPerCycle;
    counters.at(i) += events;
  }
  // Haswell's basic sets count the clock in C2.
  for (std::size_t i = 0; i < b_and_c.size(); ++i) {
    b_and_c.at(i) += i == 10 ? clocks : busy / (i + 2);
  }
}

std::string OaUnit::report(Cause cause) const {
  const bool is_switch = cause == Cause::context_switch;
  const bool is_valid = context != kIdle && (is_switch || generation < Generation::xe_hpg);
  const std::uint32_t flags =
      (1U << (is_switch ? 22 : 19)) | (is_valid ? valid_bit(generation) : 0);
  if (generation == Generation::xe2) {
    return bytes_of(std::uint64_t{flags}, time & ((std::uint64_t{1} << 56) - 1),
                    std::uint64_t{is_switch ? context : 0}, clock, counters) +
           std::string(32, '\0');
  }
  std::string report(256, '\0');
  put32(report, 0, flags);
  put32(report, 4, time);
  if (generation != Generation::haswell) {
    put32(report, 8, generation == Generation::xe_hpg && context == kIdle ? 0xffff << 7 : context);
    put32(report, 12, clock);
  }
  put_a_counters(report, *this);
  for (std::size_t i = 0; i < b_and_c.size(); ++i) put32(report, 192 + (4 * i), b_and_c.at(i));
  return report;
}

std::string OaUnit::sample(Cause cause) const {
  std::string payload = report(cause);
  if (context == kIdle && generation != Generation::haswell && generation < Generation::xe_hpg) {
    put32(payload, 8, 0xffffffff);
  }
  return oa_record(1, payload);
}

std::string oa_record(std::uint32_t type, std::string_view payload) {
  return bytes_of(type, std::uint16_t{0}, static_cast<std::uint16_t>(8 + payload.size()))
      .append(payload);
}

std::string i915_topology(std::uint8_t subslice_mask) {
  const std::array<std::uint16_t, 8> header{0, 1, 8, 16, 1, 1, 2, 2};
  std::string topology = bytes_of(header, std::uint8_t{1}, subslice_mask);
  for (int subslice = 0; subslice < 8; ++subslice) {
    topology.append(2, (subslice_mask >> subslice & 1) != 0 ? '\xff' : '\0');
  }
  return topology;
}

}  // namespace accelstat::simulated
