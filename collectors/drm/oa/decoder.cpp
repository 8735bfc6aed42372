#include "collectors/drm/oa/decoder.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace accelstat::oa {
namespace {

constexpr std::uint32_t kContextSwitch = 1U << 22;
/// In ticks: about a second. A longer interval is no period to go by.
constexpr std::uint64_t kLongestPeriod = 1U << 24;

bool names_idle(Generation generation, std::uint32_t word) {
  constexpr std::uint32_t kSquashed = 0xffffffff;  // by the driver
  if (word == kSquashed) return true;
  if (generation >= Generation::xe_hpg) return (word >> 7 & 0xffff) == 0xffff;
  return generation >= Generation::gen11 && (word >> 5 & 0x7ff) == 0x7ff;
}

}  // namespace

Decoder::Decoder(const Platform& platform, std::function<void(const Interval&)> take,
                 std::uint64_t period_ticks)
    : generation_(platform.generation),
      size_(size_of(platform.format())),
      time_(field_of(platform.format(), Bank::time).value()),
      period_ticks_(period_ticks),
      learns_period_(period_ticks == 0),
      take_(std::move(take)) {}

Result<void> Decoder::add(RecordType type, Bytes payload) {
  if (type == RecordType::reports_lost) lose(Loss::reports);
  if (type == RecordType::buffer_lost) lose(Loss::buffer);
  if (type != RecordType::sample) return {};
  if (payload.size() != size_) {
    return fail(Reason::corrupt, "holds a report of {} bytes, where this GPU writes {}",
                payload.size(), size_);
  }
  const char* report = payload.data();
  if (last_ != nullptr) {
    const std::uint64_t ticks = rise(time_, last_, report);
    // The drivers tell of a loss before the reports that precede it. The gap is where time jumps.
    const bool is_gap = awaits_gap_ && period_ticks_ != 0 && ticks > period_ticks_ * 3 / 2;
    if (learns_period_ && !is_gap && ticks < kLongestPeriod) {
      period_ticks_ = std::max(period_ticks_, ticks);
    }
    awaits_gap_ = awaits_gap_ && !is_gap;
    take_({last_, report, ticks, context_, has_loss_ || is_gap});
  }
  last_ = report;
  has_loss_ = false;
  follow_context(report);
  return {};
}

void Decoder::keep() {
  if (last_ == nullptr || last_ == kept_.data()) return;
  std::memcpy(kept_.data(), last_, size_);
  last_ = kept_.data();
}

void Decoder::lose(Loss loss) {
  ++losses_[loss];
  has_loss_ = true;
  awaits_gap_ = true;
  if (loss == Loss::buffer) forget();
}

void Decoder::forget() {
  last_ = nullptr;
  context_.reset();
  last_word_ = 0;
}

void Decoder::follow_context(const char* report) {
  if (generation_ == Generation::haswell) return;
  const auto flags = load<std::uint32_t>(report);
  const auto word = load<std::uint32_t>(report + (generation_ == Generation::xe2 ? 16 : 8));
  bool is_valid = (flags >> (generation_ == Generation::gen8 ? 25 : 16) & 1) != 0;
  if (generation_ >= Generation::xe_hpg && (flags & kContextSwitch) == 0) {
    // Here only a switch report has the valid bit. Others tell only of an id that is new.
    if (word == 0 || word == last_word_) return;
    is_valid = true;
  }
  last_word_ = word;
  context_ = is_valid && !names_idle(generation_, word) ? std::optional{word} : std::nullopt;
}

}  // namespace accelstat::oa
