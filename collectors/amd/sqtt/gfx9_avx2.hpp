#pragma once

#include <cstddef>

#include "collectors/amd/sqtt/gfx9_counts.hpp"

namespace accelstat::sqtt {

/// Does what Gfx9Reader::read_plain() does, 32 words at a time, and adds immediates too. Returns
/// the place of the first token that it has left alone: one that needs more, or one near `limit`.
std::size_t skim_gfx9_with_avx2(const char* bytes, std::size_t at, std::size_t limit,
                                Gfx9Counts& counts);

}  // namespace accelstat::sqtt
