#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace accelstat::sqtt {

/// Measures the shader clock against the GPU's fixed reference clock, from the first and the last
/// realtime record of a trace.
class ShaderClock {
 public:
  /// The reference clock, which is `width` bits wide, read `reference` at shader time `time`.
  void record(std::uint64_t time, std::uint64_t reference, unsigned width);

  /// Any write to a register. ROCm leaves notes in two of them: the reference clock's rate and,
  /// on gfx9, which has no token for them, the realtime records.
  void write_register(std::uint64_t time, unsigned address, std::uint32_t value);

  /// 0 stands for the usual rate.
  void set_reference_hertz(std::uint64_t hertz) {
    if (hertz != 0) reference_hertz_ = static_cast<double>(hertz);
  }

  [[nodiscard]] std::optional<double> hertz() const;

 private:
  void read_note(std::uint32_t word);
  void read_realtime(std::uint64_t time, std::uint32_t word);

  double reference_hertz_ = 100e6;
  std::optional<std::uint64_t> first_time_;
  std::uint64_t last_time_ = 0;
  std::uint64_t last_reference_ = 0;
  std::uint64_t reference_ticks_ = 0;

  bool notes_enabled_ = false;
  bool note_value_follows_ = false;
  std::array<std::uint32_t, 4> realtime_words_{};
  std::size_t realtime_count_ = 0;
};

}  // namespace accelstat::sqtt
