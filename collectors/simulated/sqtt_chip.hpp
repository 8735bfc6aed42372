#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "collectors/amd/sqtt/summary.hpp"

namespace accelstat::simulated {

/// A wave's unit (CU or WGP, below 8), SIMD (below 4) and slot (below 10), in shader array 0.
struct Seat {
  unsigned unit;
  unsigned simd;
  unsigned slot;
};

/// Writes the events of one shader engine as one family of chips does. Only wait() takes time.
class Chip {
 public:
  virtual ~Chip() = default;

  [[nodiscard]] virtual bool is_traced(Seat seat) const = 0;

  /// `clocks` is a multiple of 4.
  virtual void wait(std::uint64_t clocks) = 0;
  virtual void read_reference_clock(std::uint64_t ticks) = 0;
  virtual void dispatch() = 0;
  virtual void start_wave(Seat seat) = 0;
  /// A traced wave ends on one more instruction, a message.
  virtual void end_wave(Seat seat) = 0;
  /// Any kind from smem to immed.
  virtual void execute(Seat seat, sqtt::Kind kind) = 0;
  /// Counts as one immediate.
  virtual void barrier(Seat seat) = 0;
  /// A token that changes no total.
  virtual void noise(Seat seat) = 0;

  [[nodiscard]] virtual std::string finish() const = 0;
};

std::unique_ptr<Chip> make_chip(unsigned gfx);

}  // namespace accelstat::simulated
