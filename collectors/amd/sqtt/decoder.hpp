#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "collectors/amd/sqtt/summary.hpp"
#include "common/base/cpu.hpp"
#include "common/base/file.hpp"
#include "common/base/result.hpp"

namespace accelstat::sqtt {

class Tally;
class TokenReader;

/// Decodes one shader engine's thread trace (gfx9 to gfx12) in fixed memory. The result does not
/// depend on how the bytes are split among calls.
class Decoder {
 public:
  explicit Decoder(Code code = Code::fastest);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder();

  /// Returns false once the trace is known to be bad; finish() then says why.
  bool feed(std::span<const char> bytes);

  /// Call it once, after the last byte.
  Result<Summary> finish();

 private:
  Result<void> read_header();
  /// Reads the buffered tokens, but leaves those that end in the last `reserve` bytes.
  Result<void> drain(std::size_t reserve);
  void discard(std::size_t bytes);

  Code code_;
  std::unique_ptr<Tally> tally_;
  std::unique_ptr<TokenReader> reader_;
  std::vector<char> buffer_;
  std::size_t filled_ = 0;
  std::uint64_t offset_ = 0;  ///< of the buffer's first byte, in the trace
  unsigned gfx_ = 0;
  Result<void> status_;
};

/// Decodes a trace that is all in memory.
Result<Summary> decode(std::span<const char> trace, Code code = Code::fastest);

/// Decodes the first `size` bytes of a file. Errors begin with its path.
Result<Summary> decode(const File& file, std::uint64_t size, const File::Progress& progress);

}  // namespace accelstat::sqtt
