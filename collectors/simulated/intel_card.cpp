#include "collectors/simulated/intel_card.hpp"

#include <algorithm>
#include <cstring>

namespace accelstat::simulated {

using namespace std::chrono_literals;

void IntelCard::power_on(std::uint32_t id, bool xe, Time time) {
  pci_id = id;
  is_xe = xe;
  is_unplugged = is_enabled = false;
  powered_on = now = time;
  configs = {};
  last_config_id = xe ? 0 : 1;
  unit.reset(oa::platform_of(id).value().generation);
}

std::uint64_t IntelCard::oa_hertz() const {
  return kTimerHertz * (unit.generation == oa::Generation::xe_hpg ? 2 : 1);
}

std::uint64_t IntelCard::oa_ticks(Time time) const {
  const auto nanoseconds = static_cast<std::uint64_t>((time - powered_on) / 1ns);
  return (std::uint64_t{1} << 32) - oa_hertz() +
         static_cast<std::uint64_t>(__uint128_t{nanoseconds} * oa_hertz() / 1'000'000'000);
}

std::uint64_t IntelCard::timer_ticks(Time time) const {
  return oa_ticks(time) / (oa_hertz() / kTimerHertz);
}

void IntelCard::advance(Time time) {
  const std::chrono::nanoseconds period{(std::uint64_t{2'000'000'000} << exponent) / oa_hertz()};
  while (now < time) {
    const Time done = now + std::chrono::nanoseconds{cycles_to_do};
    run_until(std::min({time, is_enabled ? next_report : time, cycles_to_do > 0 ? done : time}));
    if (cycles_to_do == 0 && unit.context != OaUnit::kIdle) {
      unit.context = OaUnit::kIdle;
      write_report(OaUnit::Cause::context_switch);
    }
    if (is_enabled && now >= next_report) {
      write_report(OaUnit::Cause::timer);
      next_report = now + period;
    }
  }
}

void IntelCard::run_until(Time time) {
  const auto clocks = static_cast<std::uint64_t>((time - std::exchange(now, time)) / 1ns);
  const std::uint64_t busy = std::min(clocks, cycles_to_do);
  cycles_to_do -= busy;
  unit.run(clocks, busy);
}

void IntelCard::submit(std::uint32_t context, std::uint64_t cycles) {
  cycles_to_do += cycles;
  unit.context = context;
  write_report(OaUnit::Cause::context_switch);
}

void IntelCard::write_report(OaUnit::Cause cause) {
  if (!is_enabled ||
      (cause == OaUnit::Cause::context_switch && unit.generation == oa::Generation::haswell)) {
    return;
  }
  if (reports_to_skip > 0) {
    --reports_to_skip;
    status |= kReportLost;
    return;
  }
  unit.time = oa_ticks(now);
  const std::string bytes = is_xe ? unit.report(cause) : unit.sample(cause);
  if (ring_end + bytes.size() > ring.size()) overflow();
  ring_end += bytes.copy(&ring.at(ring_end), bytes.size());
}

void IntelCard::overflow() {
  const std::size_t kept =
      is_xe ? std::min(ring_end - ring_begin, unit.report(OaUnit::Cause::timer).size()) : 0;
  std::memmove(ring.data(), ring.data() + ring_begin, kept);
  ring_begin = 0;
  ring_end = kept;
  status |= kBufferOverflow;
}

std::size_t IntelCard::take(std::span<char> buffer) {
  const std::size_t each = (unit.generation == oa::Generation::xe2 ? 576 : 256) + (is_xe ? 0 : 8);
  const std::size_t size = std::min(buffer.size() / each * each, ring_end - ring_begin);
  std::memcpy(buffer.data(), ring.data() + ring_begin, size);
  ring_begin += size;
  if (ring_begin == ring_end) ring_begin = ring_end = 0;  // so that few pages are ever touched
  return size;
}

void IntelCard::enable() {
  if (is_enabled) return;
  is_enabled = true;
  ring_begin = ring_end = 0;
  status = 0;
  next_report = now;
}

}  // namespace accelstat::simulated
