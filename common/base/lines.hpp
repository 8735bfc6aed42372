#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "common/base/file.hpp"
#include "common/base/result.hpp"

namespace accelstat {

struct Line {
  std::string_view text;  ///< without its end, which may be LF, CRLF or CR
  std::size_t number;
  bool has_end;  ///< only the last line may lack it
};

inline constexpr std::size_t kLongestLine = std::size_t{1} << 20U;

/// Reads a text file as people save it. It stops at the first error of `take`, and puts the file's
/// name and the line's number before it.
Result<void> for_each_line(const File& file, const File::Progress& progress,
                           const std::function<Result<void>(const Line&)>& take);

}  // namespace accelstat
