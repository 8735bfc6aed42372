#include "daemon/system/runtime_directory.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

namespace accelstat {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one
  return value != nullptr ? value : "";
}

std::filesystem::path folder_in_tmp() { return fmt::format("/tmp/accelstat-{}", ::geteuid()); }

/// Anyone could have made the folder in /tmp before us.
bool is_ours(const std::filesystem::path& folder) {
  struct stat status{};
  return ::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid();
}

}  // namespace

std::filesystem::path runtime_directory(const Settings& settings) {
  if (!settings.runtime_directory.empty()) return settings.runtime_directory;
  // systemd gives a list.
  if (const std::string list = environment("RUNTIME_DIRECTORY"); !list.empty()) {
    return list.substr(0, list.find(':'));
  }
  if (::geteuid() == 0) return kSystemRuntimeDirectory;
  const std::filesystem::path user = environment("XDG_RUNTIME_DIR");
  return user.empty() ? folder_in_tmp() : user / "accelstat";
}

bool is_runtime_directory_given(const Settings& settings) {
  return !settings.runtime_directory.empty() || !environment("RUNTIME_DIRECTORY").empty();
}

std::filesystem::path control_socket(const Settings& settings) {
  return settings.control_socket.empty() ? runtime_directory(settings) / "control.sock"
                                         : settings.control_socket;
}

std::filesystem::path read_only_socket(std::filesystem::path control_socket) {
  return control_socket.replace_extension(".read-only.sock");
}

std::filesystem::path probe_socket(const Settings& settings) {
  return settings.probe_socket.empty() ? runtime_directory(settings) / "probes/probe.sock"
                                       : settings.probe_socket;
}

Result<Descriptor> lock_runtime_directory(const std::filesystem::path& folder) {
  const std::string unusable =
      fmt::format("cannot use {} (choose another with --runtime.directory)", folder.native());
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return fail_errno(error.value(), unusable);
  if (folder == folder_in_tmp() && !is_ours(folder)) return fail_errno(EPERM, unusable);

  Descriptor lock{
      ::open((folder / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)};
  if (!lock) return fail_errno(errno, unusable);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) return fail_errno(errno, unusable);
  return fail(Reason::busy,
              "another accelstat is already running: it holds the lock in {}; stop it, or give "
              "this one its own --runtime.directory",
              folder.native());
}

}  // namespace accelstat
