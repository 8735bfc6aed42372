// An NVTX tool, as Nsight is one. It prints each call on standard output.

#include <array>
#include <atomic>
#include <cstdio>

#include "tests/stand_ins/runtime.hpp"

namespace {

using Slot = void (*)();
using GetTable = int(int module, Slot*** table, unsigned* count);

std::atomic<unsigned long> last_range;  // NOLINT(*-avoid-non-const-global-variables)

void on_mark(const char* message) { std::printf("nvtx mark %s\n", message); }
int on_push(const char* message) { return std::printf("nvtx push %s\n", message); }
int on_pop() { return std::printf("nvtx pop\n"); }
void on_end(unsigned long range) { std::printf("nvtx end %lu\n", range); }

unsigned long on_start(const char* message) {
  const unsigned long range = ++last_range;
  std::printf("nvtx start %s as %lu\n", message, range);
  return range;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
STAND_IN_EXPORT int InitializeInjectionNvtx2(const void* (*get_exports)(std::uint32_t)) {
  const auto* callbacks = static_cast<const stand_in::Struct<16>*>(get_exports(1));
  Slot** core = nullptr;
  unsigned count = 0;
  if (callbacks == nullptr || callbacks->get<std::size_t>(0) < 16 ||
      callbacks->get<GetTable*>(8)(1, &core, &count) == 0 || count < 16) {
    return 0;
  }
  *core[2] = reinterpret_cast<Slot>(on_mark);
  *core[5] = reinterpret_cast<Slot>(on_start);
  *core[7] = reinterpret_cast<Slot>(on_end);
  *core[9] = reinterpret_cast<Slot>(on_push);
  *core[11] = reinterpret_cast<Slot>(on_pop);
  return 1;
}
