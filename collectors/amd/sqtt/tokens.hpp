#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "common/base/bytes.hpp"
#include "common/base/cpu.hpp"

namespace accelstat::sqtt {

class Tally;

/// Bits First to Last of a token, both included; bit 0 is the lowest.
template <unsigned First, unsigned Last>
constexpr unsigned field(std::uint64_t token) {
  static_assert(First <= Last && Last - First < 32);
  return static_cast<unsigned>((token >> First) & ((std::uint64_t{2} << (Last - First)) - 1));
}

/// Reads the tokens of one family of chips into a Tally.
class TokenReader {
 public:
  /// How far a reader may look past the token that it handles, in bytes.
  static constexpr std::size_t kLookAhead = 256;
  /// Readable bytes that must follow a window, since tokens are loaded as whole words.
  static constexpr std::size_t kPadding = 32;

  struct Step {
    std::size_t bytes;  ///< how many are done with; the next window starts after them
    bool invalid;       ///< what stands there is no token of this chip
  };

  virtual ~TokenReader() = default;

  /// Handles each token that ends within the first `limit` bytes of `window`.
  virtual Step read(std::span<const char> window, std::size_t limit) = 0;
};

/// For gfx9 (MI200, MI300, MI350). Its stream starts after the header.
std::unique_ptr<TokenReader> make_gfx9_reader(std::uint64_t header, Tally& tally, Code code);

/// For gfx10, gfx11 and gfx12, by that number. Their streams start after the header too.
std::unique_ptr<TokenReader> make_rdna_reader(unsigned gfx, std::uint64_t header, Tally& tally);

}  // namespace accelstat::sqtt
