#pragma once

#include <cstdint>

namespace accelstat {

/// Which form of a hot loop runs. Both give the same results, and the portable one is the one to
/// read.
enum class Code : std::uint8_t { portable, fastest };

/// Code for AVX2 may also use BMI 1 and 2, and POPCNT.
inline bool may_use_avx2([[maybe_unused]] Code code) {
#ifdef __x86_64__
  return code == Code::fastest && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
#else
  return false;
#endif
}

}  // namespace accelstat
