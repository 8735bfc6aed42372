#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

namespace accelstat::simulated {

/// A value at its lowest bit within a token.
struct Field {
  unsigned bit;
  std::uint64_t value;
};

/// Packs thread-trace tokens as a GPU does: little-endian, in 4-bit units.
class TokenStream {
 public:
  /// Appends a token of `bits` bits that starts with `low_bits`.
  TokenStream& put(unsigned bits, std::uint64_t low_bits,
                   std::initializer_list<Field> fields = {}) {
    for (const Field& field : fields) low_bits |= field.value << field.bit;
    for (unsigned at = 0; at < bits; at += 4, ++units_) {
      const std::uint64_t unit = at < 64 ? (low_bits >> at) & 0xFU : 0;
      if (units_ % 2 == 0) bytes_.push_back(0);
      bytes_.back() = static_cast<char>(static_cast<unsigned char>(bytes_.back()) |
                                        (unit << (4 * (units_ % 2))));
    }
    return *this;
  }

  /// The stream, filled with zeros to whole blocks of 32 bytes after the first `header_bytes`.
  [[nodiscard]] std::string finish(std::size_t header_bytes) const {
    return bytes_ + std::string((32 + header_bytes - (bytes_.size() % 32)) % 32, '\0');
  }

 private:
  std::string bytes_;
  std::size_t units_ = 0;
};

}  // namespace accelstat::simulated
