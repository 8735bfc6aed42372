#include "daemon/cli/copy_probes.hpp"

#include <array>

#include "common/base/file.hpp"

namespace accelstat::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array kProbes{"libaccelstat-rocm.so", "libaccelstat-cuda.so"};

/// Writing over a library in place would crash the programs that have it loaded.
Result<void> put_copy(const fs::path& from, const fs::path& to) {
  constexpr std::size_t kLargestProbe = std::size_t{64} << 20U;
  std::error_code error;
  fs::create_directories(to.parent_path(), error);
  if (error) return fail_errno(error.value(), "cannot write " + to.native());
  return read_file(from, kLargestProbe).and_then([&](const std::string& library) {
    return replace_file(to, library, fs::status(from, error).permissions());
  });
}

}  // namespace

Result<fs::path> find_probes() {
  std::error_code error;
  const fs::path programs = fs::read_symlink("/proc/self/exe", error).parent_path();
  const fs::path installed = programs.parent_path() / "lib/accelstat";
  for (const fs::path& folder : {programs, installed}) {
    if (fs::exists(folder / kProbes[0], error)) return folder;
  }
  return fail(Reason::absent, "the probes are not in {}; install accelstat again",
              installed.native());
}

Exit copy_probes(const fs::path& folder) {
  const auto source = find_probes();
  if (!source) return report_error(source.error(), Exit::failed);
  for (const char* probe : kProbes) {
    const auto copied = put_copy(*source / probe, folder / probe);
    if (!copied) return report_error(copied.error(), Exit::failed);
  }
  return Exit::done;
}

}  // namespace accelstat::cli
