// A library that brings its own CUPTI, as PyTorch does, and needs a call that older ones lack.

#include "tests/stand_ins/runtime.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int cuptiActivityEnableDriverApi(std::uint32_t function, std::uint8_t on);

STAND_IN_EXPORT int stand_in_profile() { return cuptiActivityEnableDriverApi(2, 1); }
