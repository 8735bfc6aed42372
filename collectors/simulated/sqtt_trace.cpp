#include "collectors/simulated/sqtt_trace.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "collectors/simulated/sqtt_chip.hpp"

namespace accelstat::simulated {
namespace {

using sqtt::Kind;

constexpr unsigned kUnits = 4;
constexpr unsigned kSeats = kUnits * 4 * 10;
constexpr std::uint64_t kClocksPerTick = 20;  // kShaderHertz over the 100 MHz reference clock

/// Roughly the mix of a matrix multiplication.
constexpr std::array kMix{Kind::valu, Kind::valu, Kind::valu, Kind::valu, Kind::valu, Kind::valu,
                          Kind::salu, Kind::salu, Kind::lds,  Kind::lds,  Kind::smem, Kind::vmem,
                          Kind::flat, Kind::jump, Kind::next, Kind::immed};

struct Wave {
  Seat seat;
  std::uint64_t started;
  std::uint64_t steps_left;
};

class Run {
 public:
  explicit Run(const TracedKernel& kernel)
      : kernel_(kernel), chip_(make_chip(kernel.gfx)), random_(kernel.seed) {}

  Trace trace() {
    // Just short of gfx11's 36-bit wrap, so that its traces cross it.
    const std::uint64_t first_tick = (std::uint64_t{1} << 36U) - 1 - below(100);
    chip_->read_reference_clock(first_tick);
    chip_->dispatch();
    for (unsigned left = kernel_.waves; left > 0; left -= std::min(left, kSeats)) {
      run_together(std::min(left, kSeats));
    }
    wait(kClocksPerTick - (time_ % kClocksPerTick));
    chip_->read_reference_clock(first_tick + (time_ / kClocksPerTick));
    truth_.dispatches = 1;
    truth_.shader_hertz = kShaderHertz;
    return {chip_->finish(), truth_};
  }

 private:
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

  void wait(std::uint64_t clocks) {
    chip_->wait(clocks);
    time_ += clocks;
  }

  void run_together(unsigned count) {
    std::vector<Wave> waves;
    for (unsigned i = 0; i < count; ++i) {
      const Seat seat{i % kUnits, i / kUnits % 4, i / kUnits / 4};
      chip_->start_wave(seat);
      waves.push_back({seat, time_, kernel_.instructions + below(4)});
      wait(4);
    }
    truth_.waves += count;
    while (!waves.empty()) {
      for (Wave& wave : waves) step(wave);
      std::erase_if(waves, [](const Wave& wave) { return wave.steps_left == 0; });
      wait(below(64) == 0 ? 2000 : 4 * (1 + below(8)));  // now and then, a miss in the cache
    }
  }

  void step(Wave& wave) {
    if (chip_->is_traced(wave.seat)) execute(wave.seat);
    if (--wave.steps_left > 0) return;
    chip_->end_wave(wave.seat);
    truth_.wave_cycles += time_ - wave.started;
    if (!chip_->is_traced(wave.seat)) return;
    ++truth_.sampled_waves;
    ++truth_.instructions[Kind::message];
    truth_.cycles += time_ - wave.started;
  }

  void execute(Seat seat) {
    if (below(8) == 0) chip_->noise(seat);
    const Kind kind = kMix.at(below(kMix.size()));
    if (kind == Kind::immed && below(2) == 0) {
      chip_->barrier(seat);
    } else {
      chip_->execute(seat, kind);
    }
    ++truth_.instructions[kind];
  }

  TracedKernel kernel_;
  std::unique_ptr<Chip> chip_;
  std::mt19937_64 random_;
  std::uint64_t time_ = 0;
  sqtt::Summary truth_;
};

}  // namespace

Trace generate_trace(const TracedKernel& kernel) { return Run{kernel}.trace(); }

}  // namespace accelstat::simulated
