#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "common/base/result.hpp"

/// How the collectors that poll read the kernel's files. `accelstat record` saves each answer.
namespace accelstat::sysfs {

Result<std::string> read(const std::string& path, std::size_t limit = 4096);

/// The first line of a small file; empty if it cannot be read.
std::string attribute(const std::string& path);

/// A file that holds one whole number, of 0 or more.
Result<std::uint64_t> number(const std::string& path);

/// All that can be listed of a folder, in order.
std::vector<std::filesystem::path> entries(const std::filesystem::path& folder);

/// sysfs never gives out a number twice.
Result<std::uint64_t> inode(const std::filesystem::path& path);

/// The last name in a link's text; empty if there is no such link.
std::string link_name(const std::filesystem::path& link);

/// Where a link leads; empty if nowhere.
std::filesystem::path resolve(const std::filesystem::path& link);

}  // namespace accelstat::sysfs
