#include "collectors/drm/oa/decoder.hpp"

#include <cstring>

namespace accelstat::oa {

Decoder::Decoder(const Platform& platform, std::uint64_t period_ticks)
    : generation_(platform.generation),
      size_(size_of(platform.format())),
      time_at_(offset_of(time_field(platform.format()))),
      time_mask_(mask_of(time_field(platform.format()))),
      period_ticks_(period_ticks),
      learns_period_(period_ticks == 0) {}

Result<void> Decoder::add_other(RecordType type, std::size_t size) {
  if (type == RecordType::reports_lost) lose(Loss::reports);
  if (type == RecordType::buffer_lost) lose(Loss::buffer);
  if (type != RecordType::sample) return {};
  return fail(Reason::corrupt, "holds a report of {} bytes, where this GPU writes {}", size, size_);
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

}  // namespace accelstat::oa
