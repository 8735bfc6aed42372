#include "common/base/child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <memory>

namespace accelstat {

/// Memory that both processes see.
struct ChildProcess::Child::SharedStatus {
  std::atomic<std::uint64_t> place;
  bool has_ended;
  bool has_failed;
  Reason reason;
  std::array<char, 1024> message;
};

namespace {

constexpr std::size_t kPieceSize = 65536;

/// Returns false if the child stopped making progress before it closed the pipe.
bool receive(ChildProcess& child, const std::atomic<std::uint64_t>& place, std::size_t message_size,
             const std::function<void(Bytes)>& take, Duration timeout) {
  std::string received;
  std::string piece(kPieceSize, '\0');
  while (true) {
    const std::uint64_t place_before = place;
    const auto size = child.read(piece, timeout);
    if (!size && place == place_before) return false;
    if (size == 0U) return true;
    received.append(piece.data(), size.value_or(0));
    std::size_t taken = 0;
    for (; taken + message_size <= received.size(); taken += message_size) {
      take({&received[taken], message_size});
    }
    received.erase(0, taken);
  }
}

}  // namespace

Result<void> ChildProcess::start(const std::function<Result<pid_t>(int pipe)>& launch) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno(errno, "cannot make a pipe");
  pipe_ = Descriptor{ends[0]};
  const Descriptor writing{ends[1]};
  return launch(writing.get()).map([this](pid_t pid) { pid_ = pid; });
}

std::optional<std::size_t> ChildProcess::read(std::span<char> buffer, Duration timeout) {
  pollfd watched{pipe_.get(), POLLIN, 0};
  const auto milliseconds =
      static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(timeout).count());
  if (TEMP_FAILURE_RETRY(::poll(&watched, 1, milliseconds)) <= 0) return std::nullopt;
  return std::max<ssize_t>(::read(pipe_.get(), buffer.data(), buffer.size()), 0);
}

int ChildProcess::end() {
  int status = 0;
  if (pid_ <= 0) return status;
  ::kill(pid_, SIGKILL);
  ::waitpid(std::exchange(pid_, 0), &status, 0);
  return status;
}

void ChildProcess::Child::set_place(std::uint64_t place) {
  shared_.place.store(place, std::memory_order_relaxed);
}

void ChildProcess::Child::send(Bytes message) {
  unsent_.append(message.data(), message.size());
  if (unsent_.size() >= kPieceSize) flush();
}

void ChildProcess::Child::flush() {
  if (!write_all(pipe_, unsent_)) ::_exit(1);
  unsent_.clear();
}

void ChildProcess::Child::run(const std::function<Result<void>(Child&)>& body) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_DUMPABLE, 0);
  const int nowhere = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  if (nowhere < 0) ::_exit(1);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere, output);
  try {
    const Result<void> result = body(*this);
    flush();
    if (!result) {
      shared_.has_failed = true;
      shared_.reason = result.error().reason;
      result.error().message.copy(shared_.message.data(), shared_.message.size() - 1);
    }
    shared_.has_ended = true;
  } catch (...) {
    ::_exit(1);  // and never into the parent's code
  }
  ::_exit(0);
}

ChildProcess::Outcome ChildProcess::run(const std::function<Result<void>(Child&)>& body,
                                        std::size_t message_size,
                                        const std::function<void(Bytes)>& take, Duration timeout) {
  using SharedStatus = Child::SharedStatus;
  void* memory = ::mmap(nullptr, sizeof(SharedStatus), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return {fail_errno(errno, "cannot map memory")};
  const auto unmap = [](SharedStatus* mapped) { ::munmap(mapped, sizeof(SharedStatus)); };
  const std::unique_ptr<SharedStatus, decltype(unmap)> shared{new (memory) SharedStatus{}};
  ChildProcess child;
  const auto started = child.start([&](int pipe) -> Result<pid_t> {
    const pid_t pid = ::fork();
    if (pid < 0) return fail_errno(errno, "cannot start a process");
    if (pid == 0) Child{*shared, pipe}.run(body);
    return pid;
  });
  if (!started) return {started};
  const bool has_closed = receive(child, shared->place, message_size, take, timeout);
  child.end();
  Outcome outcome{{}, shared->place};
  if (!shared->has_ended) {
    outcome.result = fail(Reason::corrupt, "is damaged or cut off: its reader {}",
                          has_closed ? "crashed" : "hung");
  } else if (shared->has_failed) {
    outcome.result = fail(shared->reason, "{}", shared->message.data());
  }
  return outcome;
}

}  // namespace accelstat
