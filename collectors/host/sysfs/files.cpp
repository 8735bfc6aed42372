#include "collectors/host/sysfs/files.hpp"

#include <sys/stat.h>

#include <map>

#include "collectors/host/tape/taped.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::sysfs {

namespace fs = std::filesystem;
using host::taped;

Result<std::string> read(const std::string& path, std::size_t limit) {
  return taped("read", path, [&] { return read_kernel_file(path, limit); });
}

std::string attribute(const std::string& path) { return first_line(read(path).value_or("")); }

Result<std::uint64_t> number(const std::string& path) {
  return read(path).and_then([&](const std::string& text) -> Result<std::uint64_t> {
    if (const auto value = parse_decimal(trim(text))) return *value;
    return fail(Reason::corrupt, "{}: is not a number", path);
  });
}

std::vector<fs::path> entries(const fs::path& folder) {
  return taped("list", folder.native(), [&] { return entries_of(folder); });
}

Result<std::uint64_t> inode(const fs::path& path) {
  return taped("inode", path.native(), [&]() -> Result<std::uint64_t> {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) return fail_errno(errno, path.native());
    return status.st_ino;
  });
}

std::string link_name(const fs::path& link) {
  return taped("link", link.native(), [&] {
    std::error_code absent;
    return fs::read_symlink(link, absent).filename().native();
  });
}

/// To follow a link by hand takes a system call for each name of each path on the way, so the
/// answer is kept for as long as it is the same folder.
fs::path resolve(const fs::path& link) {
  return taped("resolve", link.native(), [&] {
    static thread_local std::map<std::string, fs::path> known;
    const std::uint64_t wanted = inode(link).value_or(0);
    fs::path& folder = known[link];
    std::error_code gone;
    if (wanted == 0 || inode(folder).value_or(0) != wanted) folder = fs::canonical(link, gone);
    return folder;
  });
}

}  // namespace accelstat::sysfs
