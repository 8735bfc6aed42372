#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "collectors/drm/oa/driver.hpp"
#include "collectors/drm/oa/recording_writer.hpp"
#include "common/base/clock.hpp"

namespace accelstat::oa {

/// The time between two timer reports, as the drivers take it: 2^(exponent + 1) ticks. It is short
/// enough that no counter can wrap twice, and long enough that the driver's ring holds many polls.
std::uint32_t sampling_exponent(const Chip& chip, Duration poll_interval);

constexpr std::uint64_t period_ticks(std::uint32_t exponent) {
  return std::uint64_t{2} << exponent;
}

/// The OA unit of one GPU, which is ours while this lives.
class Stream {
 public:
  struct Listener {
    std::function<void(const Interval&)> take;
    /// The reports of the intervals so far are about to be overwritten.
    std::function<void()> let_go;
  };

  /// It begins disabled.
  static Result<std::unique_ptr<Stream>> open(const Host& host, const host::Gpu& gpu,
                                              std::unique_ptr<Driver> driver,
                                              const Metrics& metrics, std::uint32_t exponent,
                                              Listener listener);

  /// Begins with an empty ring.
  Result<void> enable();
  Result<void> disable();
  /// Passes on the intervals that have ended since the last call, and adds to `losses`.
  Result<void> drain(Losses& losses);

  Driver& driver() { return *driver_; }
  /// From now on every record also goes there. It must outlive this.
  void copy_to(RecordingWriter& recording) { recording_ = &recording; }

 private:
  Stream(std::shared_ptr<Kernel> kernel, std::unique_ptr<Driver> driver, Descriptor stream,
         const Platform& platform, std::uint32_t exponent, Listener listener);
  /// Returns false when there is no more.
  Result<bool> read_once();
  Result<void> add(RecordType type, Bytes payload);

  std::shared_ptr<Kernel> kernel_;
  std::unique_ptr<Driver> driver_;
  Descriptor stream_;
  RecordSplitter splitter_;
  Decoder decoder_;
  Listener listener_;
  std::vector<char> buffer_;
  RecordingWriter* recording_ = nullptr;
};

}  // namespace accelstat::oa
