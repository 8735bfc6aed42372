#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/drm/oa/metric_set.hpp"
#include "collectors/simulated/oa_unit.hpp"
#include "common/base/bytes.hpp"

namespace accelstat::test {

/// The ComputeBasic set of one GPU in IGT's libi915_perf. Debian has no header for it, so these
/// offsets are those of its versions 1.27.1 and 2.0 on a 64-bit machine.
class Igt {
 public:
  static constexpr const char* kHint = "libi915_perf, from Debian's intel-gpu-tools";
  using Deltas = std::array<std::uint64_t, 64>;

  static bool is_installed() { return library() != nullptr; }

  explicit Igt(std::uint32_t pci_id) : perf_(describe(pci_id)) {
    constexpr std::ptrdiff_t kLink = 128;
    set_ = load<const char*>(perf_ + 24) - kLink;
    while (load<const char*>(set_ + 8) != std::string_view{"ComputeBasic"}) {
      set_ = load<const char*>(set_ + kLink + 8) - kLink;
    }
  }

  /// The rises of time, clock, A, B and C between two records.
  [[nodiscard]] Deltas accumulate(const char* before, const char* after) const {
    Deltas deltas;
    accumulate_(deltas.data(), perf_, set_, before, after);
    return deltas;
  }

  /// IGT halves the time of DG2, and its later versions that of Meteor Lake, though its recorder
  /// writes the OA timer's own rate.
  [[nodiscard]] bool halves_time() const {
    std::string report(256, '\0');
    const std::string before = simulated::oa_record(1, report);
    report[4] = 2;
    return accumulate(before.data(), simulated::oa_record(1, report).data())[0] == 1;
  }

  /// The boolean and flex ones.
  [[nodiscard]] std::vector<oa::Register> registers() const {
    std::vector<oa::Register> all;
    for (const std::ptrdiff_t list : {80, 112}) {
      const auto* first = static_cast<const oa::Register*>(load<const void*>(set_ + list));
      all.insert(all.end(), first, first + load<std::uint32_t>(set_ + list + 8));
    }
    return all;
  }

 private:
  using Accumulate = void(std::uint64_t*, const char*, const char*, const char*, const char*);

  static void* library() {
    static void* const handle = ::dlopen("libi915_perf.so.1.5", RTLD_NOW);
    return handle;
  }

  template <class Function>
  static Function* symbol(const char* name) {
    return reinterpret_cast<Function*>(::dlsym(library(), name));
  }

  /// Kept for good: the library's own function to free one leaks most of it.
  static const char* describe(std::uint32_t pci_id) {
    using Describe = const char*(std::uint32_t, std::uint32_t, std::uint64_t, std::uint64_t,
                                 std::uint64_t, const char*);
    static auto* const kept = new std::vector<const char*>;
    return kept->emplace_back(symbol<Describe>("intel_perf_for_devinfo")(
        pci_id, 5, 19'200'000, 0, 0, simulated::i915_topology(0x7).data()));
  }

  const char* perf_;
  const char* set_;
  Accumulate* accumulate_ = symbol<Accumulate>("intel_perf_accumulate_reports");
};

}  // namespace accelstat::test
