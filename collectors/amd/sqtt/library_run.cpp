#include "collectors/amd/sqtt/library_run.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include "collectors/amd/sqtt/decoder.hpp"
#include "collectors/amd/sqtt/library_child.hpp"

namespace accelstat::sqtt {
namespace {

using namespace std::chrono_literals;

/// The library wants a trace all in memory.
constexpr std::uint64_t kLargestForLibrary = std::uint64_t{1} << 30U;

Result<pid_t> spawn(const std::filesystem::path& library, const File& file, std::uint64_t size,
                    int pipe) {
  if (size > kLargestForLibrary) {
    return fail(Reason::unsupported, "is larger than the decoder library's limit of 1 GiB");
  }
  std::array<std::string, 4> words{"accelstat", std::string{kChildArgument}, library,
                                   std::to_string(size)};
  const std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(),
                                       words[3].data()};
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, file.descriptor(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, pipe, kAnswerDescriptor);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t pid = 0;
  const int error =
      ::posix_spawn(&pid, "/proc/self/exe", &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return pid;
  return fail(Reason::failed, "{}", fail_errno(error, "cannot start the decoder").value().message);
}

Failure crashed(int status) {
  return fail(Reason::corrupt, "the decoder library crashed, with {} {}",
              WIFSIGNALED(status) ? "signal" : "status",
              WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

}  // namespace

LibraryRun::LibraryRun(const std::filesystem::path& library, const File& file, std::uint64_t size)
    : name_(file.path()),
      // The library has been seen to decode 40 MB a second.
      timeout_(5s + std::chrono::seconds{size / 2'000'000}),
      deadline_(Clock::now() + timeout_),
      spawned_(child_.start([&](int pipe) { return spawn(library, file, size, pipe); })) {}

std::optional<Result<Summary>> LibraryRun::wait(Duration time, Sink& sink) {
  if (!spawned_) return fail_at(name_, spawned_.error());
  std::array<char, sizeof(Answer)> bytes{};
  const auto size = child_.read(bytes, time);
  if (!size && Clock::now() < deadline_) return std::nullopt;
  const int status = child_.end();
  if (!size) {
    return fail(Reason::corrupt, "{}: the decoder library hung, and was killed after {} s", name_,
                seconds_of(timeout_));
  }
  const auto trace =
      *size == bytes.size() ? unpack(std::bit_cast<Answer>(bytes), sink) : crashed(status);
  return trace ? trace : fail_at(name_, trace.error());
}

Result<Summary> decode_with(const std::filesystem::path& library, const File& file,
                            std::uint64_t size, const File::Progress& progress, Sink& sink) {
  if (library.empty()) return decode(file, size, progress);
  LibraryRun run{library, file, size};
  while (progress(0)) {
    if (auto trace = run.wait(100ms, sink)) {
      progress(size);
      return *std::move(trace);
    }
  }
  return fail(Reason::busy, "{}: not read to its end", file.path().native());
}

}  // namespace accelstat::sqtt
