#pragma once

#include <dirent.h>

#include <cerrno>
#include <filesystem>
#include <memory>

#include "common/base/text.hpp"

namespace accelstat::host {

/// Calls `visit(folder, entry, number)` for each entry whose name is a number, until it returns
/// false. Returns an errno value or 0. std::filesystem would take several times as long.
template <class Visit>
int for_each_number(const std::filesystem::path& path, Visit visit) {
  const auto close = [](DIR* folder) { ::closedir(folder); };
  const std::unique_ptr<DIR, decltype(close)> folder{::opendir(path.c_str())};
  if (!folder) return errno;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe on a stream that no other thread has
  while (const dirent* entry = ::readdir(folder.get())) {
    const auto number = parse_decimal(static_cast<const char*>(entry->d_name));
    if (number && !visit(::dirfd(folder.get()), *entry, *number)) break;
  }
  return 0;
}

}  // namespace accelstat::host
