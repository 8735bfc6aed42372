#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "collectors/drm/oa/metrics.hpp"
#include "collectors/host/host.hpp"
#include "collectors/host/sysfs/gpu.hpp"
#include "common/base/file.hpp"

namespace accelstat::oa {

/// An open node of an Intel GPU, and what i915 and xe each do their own way.
class Driver {
 public:
  static Result<std::unique_ptr<Driver>> open(const Host& host, const host::Gpu& gpu);
  virtual ~Driver() = default;

  /// Comes before the other calls.
  virtual Result<Chip> describe() = 0;

  /// Returns the config's id, or nothing if one of that GUID is loaded already.
  virtual Result<std::optional<std::uint64_t>> add_config(const std::string& guid,
                                                          const Registers& registers) = 0;
  virtual void remove_config(std::uint64_t id) = 0;
  /// It is disabled, and does not block. A report comes every 2^(exponent + 1) ticks.
  virtual Result<Descriptor> open_stream(std::uint64_t config, Format format,
                                         std::uint32_t exponent) = 0;

  /// Whether reports come with no record headers.
  [[nodiscard]] virtual bool sends_bare_reports() const = 0;
  /// What a read meant by EIO. Nothing, if the stream is broken.
  virtual std::optional<Losses> explain_eio(int stream) = 0;
  /// What a report would give as its time now. Only the low 32 bits count.
  virtual std::optional<std::uint64_t> read_timer() = 0;

 protected:
  Driver(std::shared_ptr<Kernel> kernel, Descriptor node)
      : kernel_(std::move(kernel)), node_(std::move(node)) {}

  /// An ioctl on the node.
  int call(unsigned long request, void* argument) {
    return kernel_->ioctl(node_.get(), request, argument);
  }
  Kernel& kernel() { return *kernel_; }

 private:
  std::shared_ptr<Kernel> kernel_;
  Descriptor node_;
};

std::unique_ptr<Driver> make_i915(std::shared_ptr<Kernel> kernel, Descriptor node);
std::unique_ptr<Driver> make_xe(std::shared_ptr<Kernel> kernel, Descriptor node);

/// The error for the errno value of an OA ioctl, with its remedy. `sysctl` is the driver's.
Failure refusal(int code, std::string_view what, const Remedy& sysctl);

/// The result of an ioctl that adds a config.
Result<std::optional<std::uint64_t>> added_config(int result, const Remedy& sysctl);

/// A reading of the command streamer's timer in ticks of the OA unit's, which may run faster.
inline std::uint64_t oa_ticks(std::uint64_t ticks, std::uint64_t hertz, std::uint64_t oa_hertz) {
  return static_cast<std::uint64_t>(Whole{ticks} * oa_hertz / hertz);
}

/// As the drivers take pointers.
inline std::uint64_t address_of(const void* data) { return reinterpret_cast<std::uintptr_t>(data); }

}  // namespace accelstat::oa
