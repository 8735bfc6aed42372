#include "collectors/drm/oa/stream.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>

#include "common/base/text.hpp"

namespace accelstat::oa {
namespace {

using namespace std::chrono_literals;

// The same on both drivers' streams.
constexpr unsigned long kEnable = 0x6900;
constexpr unsigned long kDisable = 0x6901;

constexpr std::size_t kReadSize = std::size_t{256} * 1024;
constexpr std::size_t kRingSize = std::size_t{16} << 20;

/// A stream keeps its config alive, so ours is removed at once, and a kill leaves nothing behind.
Result<Descriptor> open_with_config(Driver& driver, const host::Gpu& gpu, const Metrics& metrics,
                                    std::uint32_t exponent) {
  const std::string& guid = metrics.set().guid;
  const auto added = metrics.registers().and_then(
      [&](const Registers& registers) { return driver.add_config(guid, registers); });
  if (!added) return Failure{added.error()};
  const std::filesystem::path known = gpu.node("card") / "metrics" / guid / "id";
  const auto config = *added ? *added : parse_decimal(read_attribute(known));
  if (!config) {
    return fail(Reason::busy, "the metric set is loaded already, but {} does not give its id",
                known.native());
  }
  auto stream = driver.open_stream(*config, metrics.chip().platform.format(), exponent);
  if (*added || guid == kBuiltInGuid) driver.remove_config(*config);
  return stream;
}

}  // namespace

std::uint32_t sampling_exponent(const Chip& chip, Duration poll_interval) {
  // Sums over all EUs wrap first: after 83 ms on Haswell, and 0.89 s on the largest later GPU.
  const Duration longest = chip.platform.generation == Generation::haswell ? 40ms : 100ms;
  // Shorter intervals have one owner more often. The ring holds 29,000 reports or more.
  const Duration wanted = std::clamp<Duration>(poll_interval / 2048, 4ms, longest);
  const auto ticks =
      static_cast<std::uint64_t>(seconds_of(wanted) * static_cast<double>(chip.timer_hertz));
  return static_cast<std::uint32_t>(std::bit_width(ticks)) - 2;
}

Result<std::unique_ptr<Stream>> Stream::open(const Host& host, const host::Gpu& gpu,
                                             std::unique_ptr<Driver> driver, const Metrics& metrics,
                                             std::uint32_t exponent, Listener listener) {
  auto stream = open_with_config(*driver, gpu, metrics, exponent);
  if (!stream) return Failure{stream.error()};
  return std::unique_ptr<Stream>{new Stream{host.kernel, std::move(driver), *std::move(stream),
                                            metrics.chip().platform, exponent,
                                            std::move(listener)}};
}

Stream::Stream(std::shared_ptr<Kernel> kernel, std::unique_ptr<Driver> driver, Descriptor stream,
               const Platform& platform, std::uint32_t exponent, Listener listener)
    : kernel_(std::move(kernel)),
      driver_(std::move(driver)),
      stream_(std::move(stream)),
      splitter_(driver_->sends_bare_reports() ? size_of(platform.format()) : 0),
      decoder_(platform, period_ticks(exponent)),
      listener_(std::move(listener)),
      buffer_(kReadSize) {}

Result<void> Stream::enable() {
  decoder_.forget();
  if (kernel_->ioctl(stream_.get(), kEnable, nullptr) != 0) {
    return fail_errno(errno, "cannot enable the OA stream");
  }
  return {};
}

Result<void> Stream::disable() {
  if (kernel_->ioctl(stream_.get(), kDisable, nullptr) != 0) {
    return fail_errno(errno, "cannot disable the OA stream");
  }
  return {};
}

Result<void> Stream::drain(Losses& losses) {
  Result<bool> has_more = true;
  for (std::size_t reads = 0; has_more.value_or(false) && reads < 2 * kRingSize / kReadSize;
       ++reads) {
    has_more = read_once();
  }
  losses += decoder_.take_losses();
  return has_more.map([](bool) {});
}

Result<void> Stream::add(RecordType type, Bytes payload) {
  if (recording_ != nullptr) recording_->add(type, payload);
  return decoder_.add(type, payload, listener_.take);
}

Result<bool> Stream::read_once() {
  const ssize_t size = kernel_->read(stream_.get(), buffer_);
  const int code = errno;
  if (size == 0) return fail(Reason::absent, "the OA stream has ended");
  if (size > 0) {
    const auto fed =
        splitter_.feed({buffer_.data(), static_cast<std::size_t>(size)},
                       [this](RecordType type, Bytes payload) { return add(type, payload); });
    listener_.let_go();
    decoder_.keep();
    if (!fed) return fail_at("the OA stream", fed.error());
    return true;
  }
  if (code == EAGAIN) return false;
  const auto losses = code == EIO ? driver_->explain_eio(stream_.get()) : std::nullopt;
  if (!losses) return fail_errno(code, "cannot read the OA stream");
  if ((*losses)[Loss::reports] > 0) std::ignore = add(RecordType::reports_lost, {});
  if ((*losses)[Loss::buffer] > 0) std::ignore = add(RecordType::buffer_lost, {});
  return true;
}

}  // namespace accelstat::oa
