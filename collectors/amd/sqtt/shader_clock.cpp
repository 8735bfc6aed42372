#include "collectors/amd/sqtt/shader_clock.hpp"

#include "collectors/amd/sqtt/tokens.hpp"

namespace accelstat::sqtt {
namespace {

// From trace_decoder_instrument.h in AMD's rocprof-trace-decoder.
constexpr unsigned kNoteRegister = 0xC342;
constexpr unsigned kRealtimeRegister = 0xC343;
constexpr std::uint32_t kEnableWord = 0x434F5200;
constexpr unsigned kCodeObjectNote = 4;
constexpr unsigned kRealtimeNote = 5;
constexpr unsigned kAgentNote = 6;

}  // namespace

void ShaderClock::record(std::uint64_t time, std::uint64_t reference, unsigned width) {
  if (first_time_) {
    reference_ticks_ += (reference - last_reference_) & (~std::uint64_t{0} >> (64 - width));
  } else {
    first_time_ = time;
  }
  last_time_ = time;
  last_reference_ = reference;
}

void ShaderClock::write_register(std::uint64_t time, unsigned address, std::uint32_t value) {
  if (address == kNoteRegister) read_note(value);
  if (address == kRealtimeRegister && notes_enabled_) read_realtime(time, value);
}

void ShaderClock::read_note(std::uint32_t word) {
  if (!notes_enabled_ || note_value_follows_) {
    notes_enabled_ = notes_enabled_ || word == kEnableWord;
    note_value_follows_ = false;
    return;
  }
  const unsigned opcode = field<0, 7>(word);
  const unsigned data = field<12, 31>(word);
  note_value_follows_ = opcode == kCodeObjectNote && data == 0;
  if (opcode == kAgentNote && field<8, 11>(word) == 0 && data != 0) reference_hertz_ = data * 1e3;
}

void ShaderClock::read_realtime(std::uint64_t time, std::uint32_t word) {
  if (realtime_count_ == 0 && word != kRealtimeNote) return;
  realtime_words_.at(realtime_count_++) = word;
  if (realtime_count_ < realtime_words_.size()) return;
  realtime_count_ = 0;
  // The low half is read before and after the high one, which shows a carry between them.
  const auto [opcode, low_before, high, low] = realtime_words_;
  const std::uint64_t carry = low < low_before ? 1 : 0;
  record(time, ((high + carry) << 32U) | low, 64);
}

std::optional<double> ShaderClock::hertz() const {
  if (!first_time_ || reference_ticks_ == 0 || last_time_ <= *first_time_) return std::nullopt;
  return static_cast<double>(last_time_ - *first_time_) * reference_hertz_ /
         static_cast<double>(reference_ticks_);
}

}  // namespace accelstat::sqtt
