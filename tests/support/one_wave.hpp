#pragma once

#include <string>

#include "collectors/simulated/sqtt_chip.hpp"

namespace accelstat::test {

/// A thread trace of one wave: its instructions and its end, in 16 cycles.
inline std::string trace_of_one_wave(int instructions) {
  const auto chip = simulated::make_chip(12);
  const simulated::Seat seat{1, 2, 0};
  chip->dispatch();
  chip->start_wave(seat);
  for (int count = 0; count < instructions; ++count) chip->execute(seat, sqtt::Kind::valu);
  chip->wait(16);
  chip->end_wave(seat);
  return chip->finish();
}

}  // namespace accelstat::test
