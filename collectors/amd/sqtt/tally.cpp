#include "collectors/amd/sqtt/tally.hpp"

#include <algorithm>
#include <limits>

namespace accelstat::sqtt {

std::optional<std::uint64_t>& Tally::start_time(Place place) {
  return start_times_.at((place.array << 11U) | (place.unit << 7U) | (place.simd << 5U) |
                         place.slot);
}

void Tally::start_wave(Place place, std::uint64_t time) {
  auto& started = start_time(place);
  // A slot holds one wave at a time, so the end of the one before was lost.
  ++(started ? summary_.unfinished_waves : running_);
  started = time;
  ++summary_.waves;
}

void Tally::end_wave(Place place, std::uint64_t time, const Instructions& issued) {
  auto& started = start_time(place);
  if (!started) {
    ++summary_.unstarted_waves;
    return;
  }
  const std::uint64_t cycles = growth(*started, time);
  started.reset();
  --running_;
  // Saturates, so that absurd times stay absurd for the decoder to refuse.
  const std::uint64_t room = std::numeric_limits<std::uint64_t>::max() - summary_.wave_cycles;
  summary_.wave_cycles += std::min(cycles, room);

  if (issued.sum() == 0) return;
  ++summary_.sampled_waves;
  summary_.cycles += cycles;
  summary_.instructions += issued;
}

Summary Tally::summary() const {
  Summary summary = summary_;
  summary.unfinished_waves += running_;
  summary.shader_hertz = clock_.hertz();
  return summary;
}

}  // namespace accelstat::sqtt
