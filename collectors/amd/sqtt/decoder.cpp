#include "collectors/amd/sqtt/decoder.hpp"

#include <algorithm>

#include "collectors/amd/sqtt/tally.hpp"
#include "collectors/amd/sqtt/tokens.hpp"

namespace accelstat::sqtt {
namespace {

constexpr std::size_t kWindowBytes = std::size_t{16} * 1024;
constexpr std::size_t kHeaderBytes = 8;
/// The hardware writes its buffer in units of this many bytes.
constexpr std::uint64_t kBlockBytes = 32;
/// A sparse file of any size costs its maker nothing; this bounds what it costs to decode.
constexpr std::uint64_t kLargestFile = std::uint64_t{16} << 30U;

/// 9 to 12.
Result<unsigned> generation_of(std::uint64_t header) {
  const unsigned chip = field<13, 15>(header);
  if ((field<0, 12>(header) == 0 || field<0, 12>(header) == 0x11) && chip >= 4 && chip <= 6) {
    return 9U;
  }
  if (field<0, 6>(header) != 0x11) {
    return fail(Reason::corrupt, "not a thread trace: it starts with no known header");
  }
  switch (const unsigned version = field<7, 12>(header)) {
    case 0:
      return fail(Reason::unsupported, "unknown chip: gfx9 header with chip number {}", chip);
    case 1:
    case 2:
      return 10U;
    case 3:
    case 4:
      return version + 8;
    default:
      return fail(Reason::unsupported,
                  "unknown chip: trace format {}{}; gfx9 to gfx12 (formats up to 4) are supported",
                  version, version == 5 ? " (gfx1250)" : "");
  }
}

}  // namespace

Decoder::Decoder(Code code)
    : code_(code),
      tally_(std::make_unique<Tally>()),
      buffer_(kWindowBytes + TokenReader::kPadding) {}

Decoder::~Decoder() = default;

bool Decoder::feed(std::span<const char> bytes) {
  while (status_ && !bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), kWindowBytes - filled_);
    std::memcpy(buffer_.data() + filled_, bytes.data(), count);
    filled_ += count;
    bytes = bytes.subspan(count);
    // Only full windows are read, so the readers cannot tell how the bytes arrived.
    if (filled_ == kWindowBytes) status_ = drain(TokenReader::kLookAhead);
  }
  return status_.has_value();
}

Result<Summary> Decoder::finish() {
  const std::uint64_t size = offset_ + filled_;
  if (size == 0) return fail(Reason::corrupt, "empty: the tracer wrote nothing");
  if (size < kHeaderBytes) return fail(Reason::corrupt, "cut short: {} bytes, no header", size);
  // What is left over is a cut last token, which whole traces often have.
  if (status_) status_ = drain(0);
  if (!status_) return Failure{status_.error()};

  // A trace has no length, checksum or end mark. On gfx9, software adds the header to the blocks.
  const std::uint64_t extra = gfx_ == 9 ? kHeaderBytes : 0;
  if (size % kBlockBytes != extra || size == extra) {
    return fail(Reason::corrupt, "cut short: its size is {} bytes, but a gfx{} trace is {}{}", size,
                gfx_, gfx_ == 9 ? "an 8-byte header and " : "", "whole blocks of 32 bytes");
  }
  Summary summary = tally_->summary();
  if (summary.wave_cycles > kMostCycles) {
    return fail(Reason::corrupt, "garbage: its waves last longer than any trace can");
  }
  return summary;
}

Result<void> Decoder::read_header() {
  const auto header = load<std::uint64_t>(buffer_.data());
  const auto gfx = generation_of(header);
  if (!gfx) return Failure{gfx.error()};
  gfx_ = *gfx;
  reader_ = gfx_ == 9 ? make_gfx9_reader(header, *tally_, code_)
                      : make_rdna_reader(gfx_, header, *tally_);
  discard(kHeaderBytes);
  return {};
}

Result<void> Decoder::drain(std::size_t reserve) {
  if (!reader_) {
    if (auto header = read_header(); !header) return header;
  }
  const auto step = reader_->read({buffer_.data(), filled_}, filled_ - reserve);
  discard(step.bytes);
  if (step.invalid) {
    return fail(Reason::corrupt, "garbage: byte {} starts no gfx{} token", offset_, gfx_);
  }
  return {};
}

void Decoder::discard(std::size_t bytes) {
  std::memmove(buffer_.data(), buffer_.data() + bytes, filled_ - bytes);
  filled_ -= bytes;
  offset_ += bytes;
}

Result<Summary> decode(std::span<const char> trace, Code code) {
  Decoder decoder{code};
  decoder.feed(trace);
  return decoder.finish();
}

Result<Summary> decode(const File& file, std::uint64_t size, const File::Progress& progress) {
  if (size > kLargestFile) {
    return fail(Reason::unsupported, "{}: is larger than the limit of 16 GiB",
                file.path().native());
  }
  Decoder decoder;
  const auto read =
      file.read_pieces(size, progress, [&](auto piece) { return decoder.feed(piece); });
  if (!read) return Failure{read.error()};
  auto summary = decoder.finish();
  if (!summary) return fail_at(file.path().native(), summary.error());
  return summary;
}

}  // namespace accelstat::sqtt
