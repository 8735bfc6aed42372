#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "collectors/drm/oa/metric_set.hpp"
#include "collectors/host/host.hpp"
#include "collectors/simulated/intel_card.hpp"

namespace accelstat::simulated {

/// The kernel of a simulated machine: i915 or xe as of Linux 6.12, and tracefs's instances. It
/// passes on the calls that are not for it.
///
/// Its descriptors are real ones. The node is a plain file, and the OA unit is a lock on another,
/// so that closing the stream or being killed frees it.
class IntelKernel final : public Kernel {
 public:
  /// With `follows_clock`, the GPU catches up with the present at each call.
  IntelKernel(std::filesystem::path root, bool follows_clock);

  int ioctl(int descriptor, unsigned long request, void* argument) override;
  ssize_t read(int descriptor, std::span<char> buffer) override;
  int mkdir(const std::filesystem::path& path) override;
  int rmdir(const std::filesystem::path& path) override;

  IntelCard& card() { return *card_; }
  /// Whoever holds an flock() on it has the OA unit.
  [[nodiscard]] std::filesystem::path unit_file() const { return root_ / "oa-unit"; }
  /// The node in dev/dri is a link to it.
  [[nodiscard]] std::filesystem::path node_file() const { return root_ / "node"; }

  /// Loads a config, as any program may. Like the calls below, it returns a negative errno value.
  int add_config(std::string_view guid, std::span<const oa::Register> registers);

 private:
  struct StreamRequest {
    std::uint64_t config = 0;
    std::optional<std::uint64_t> exponent{};
    bool samples = false;
    bool has_format = false;
    bool is_disabled = false;
    int flags = 0;  ///< of open()
  };

  int i915_ioctl(unsigned long request, void* argument);
  int i915_add_config(const void* argument);
  int i915_open(const void* argument);
  int xe_ioctl(unsigned long request, void* argument);
  int xe_open(std::uint64_t chain);
  int stream_ioctl(unsigned long request, void* argument);
  ssize_t stream_read(int descriptor, std::span<char> buffer);

  [[nodiscard]] int check_access() const;
  int remove_config(std::uint64_t id);
  int open_stream(const StreamRequest& request);
  [[nodiscard]] std::filesystem::path config_folder(std::string_view guid) const;

  std::filesystem::path root_;
  bool follows_clock_;
  std::shared_ptr<IntelCard> card_;
};

/// What an ioctl's argument points to.
template <class T>
T* pointer_to(std::uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Whether the driver lets a config write to `address`.
bool is_allowed(oa::Generation generation, oa::RegisterKind kind, std::uint32_t address);

}  // namespace accelstat::simulated
