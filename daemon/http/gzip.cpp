#include "daemon/http/gzip.hpp"

#include <libdeflate.h>

#include <memory>
#include <new>

#include "common/base/text.hpp"

namespace accelstat::http {

bool accepts_gzip(std::string_view accept_encoding) {
  bool accepts_any = false;
  const std::string header = lower_case(accept_encoding);
  for (std::string_view rest = header; !rest.empty();) {
    const std::string_view item = take_until(rest, ',');
    const std::string_view coding = trim(item.substr(0, item.find(';')));
    const std::size_t weight = item.find("q=");
    const bool allowed = weight == std::string_view::npos ||
                         item.find_first_of("123456789", weight) != std::string_view::npos;
    if (coding == "gzip") return allowed;
    if (coding == "*") accepts_any = allowed;
  }
  return accepts_any;
}

std::string gzip(std::string_view text) {
  // On metrics, level 1 is several times as fast as zlib's default and hardly larger.
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor{
      libdeflate_alloc_compressor(1), libdeflate_free_compressor};
  if (!compressor) throw std::bad_alloc{};
  // Not cleared: only the tenth or so that is written to then takes any memory.
  const std::size_t room = libdeflate_gzip_compress_bound(compressor.get(), text.size());
  const auto buffer = std::make_unique_for_overwrite<char[]>(room);  // NOLINT(*-avoid-c-arrays)
  return {buffer.get(),
          libdeflate_gzip_compress(compressor.get(), text.data(), text.size(), buffer.get(), room)};
}

}  // namespace accelstat::http
