#include "probes/ranges/nvtx.hpp"

#include <atomic>

#include "probes/client/library.hpp"

namespace accelstat::nvtx {
namespace {

constexpr std::size_t kLargestModule = 16;

// NOLINTBEGIN(*-avoid-non-const-global-variables): NVTX's callbacks take no pointer
std::array<std::array<Function, kLargestModule>, kModuleSizes.size()> functions;
std::array<std::array<Function*, kLargestModule + 1>, kModuleSizes.size()> tables;
std::atomic<bool> is_attached;
// NOLINTEND(*-avoid-non-const-global-variables)

int get_table(int module, Function*** places, unsigned* count) {
  const auto index = static_cast<std::size_t>(module);
  if (index == 0 || index >= kModuleSizes.size()) return 0;
  for (std::size_t id = 1; id < kModuleSizes[index]; ++id)
    tables[index][id] = &functions[index][id];
  if (places != nullptr) *places = tables[index].data();
  if (count != nullptr) *count = kModuleSizes[index];
  return 1;
}

const void* get_exports(std::uint32_t id) {
  static constexpr Callbacks kOurCallbacks{sizeof(Callbacks), get_table};
  static constexpr VersionInfo kOurVersion{sizeof(VersionInfo), 3, 0, [](std::uint32_t) {}};
  if (id == kCallbacks) return &kOurCallbacks;
  return id == kVersionInfo ? &kOurVersion : nullptr;
}

template <class Returned, class... Arguments>
Returned call_core(std::size_t id, Arguments... arguments) {
  if (!is_attached) return Returned();
  auto* function = reinterpret_cast<Returned (*)(Arguments...)>(functions[kCore][id]);
  return function != nullptr ? function(arguments...) : Returned();
}

}  // namespace

bool attach(const char* library) {
  static std::atomic<bool> is_tried;
  if (is_tried.exchange(true)) return true;
  void* tool = probes::open_library(library);
  int (*initialize)(const void* (*)(std::uint32_t)) = nullptr;
  is_attached = tool != nullptr && probes::bind(tool, "InitializeInjectionNvtx2", initialize) &&
                initialize(get_exports) != 0;
  return is_attached;
}

void mark(const char* message) { call_core<void>(kMark, message); }
void push(const char* message) { call_core<int>(kRangePush, message); }
void pop() { call_core<int>(kRangePop); }
std::uint64_t start(const char* message) { return call_core<std::uint64_t>(kRangeStart, message); }
void end(std::uint64_t range) { call_core<void>(kRangeEnd, range); }

}  // namespace accelstat::nvtx
