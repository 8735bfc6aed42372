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

#include "common/base/file.hpp"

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
bool receive(int pipe, const std::atomic<std::uint64_t>& place, std::size_t message_size,
             const std::function<void(Bytes)>& take, Duration timeout) {
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
  std::string received;
  std::string piece(kPieceSize, '\0');
  while (true) {
    const std::uint64_t place_before = place;
    pollfd watched{pipe, POLLIN, 0};
    const int ready = ::poll(&watched, 1, static_cast<int>(milliseconds));
    if (ready == 0 && place == place_before) return false;
    if (ready <= 0) continue;
    const ssize_t size = ::read(pipe, piece.data(), piece.size());
    if (size <= 0) return true;
    received.append(piece.data(), static_cast<std::size_t>(size));
    std::size_t taken = 0;
    for (; taken + message_size <= received.size(); taken += message_size) {
      take({&received[taken], message_size});
    }
    received.erase(0, taken);
  }
}

}  // namespace

void ChildProcess::Child::set_place(std::uint64_t place) {
  shared_.place.store(place, std::memory_order_relaxed);
}

void ChildProcess::Child::send(Bytes message) {
  unsent_.append(message.data(), message.size());
  if (unsent_.size() >= kPieceSize) flush();
}

void ChildProcess::Child::flush() {
  if (!write_all(pipe_, std::exchange(unsent_, {}))) ::_exit(1);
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

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return {fail_errno(errno, "cannot make a pipe")};
  const Descriptor reading{ends[0]};
  Descriptor writing{ends[1]};
  const pid_t pid = ::fork();
  if (pid < 0) return {fail_errno(errno, "cannot start a process")};
  if (pid == 0) Child{*shared, writing.get()}.run(body);
  writing = {};

  const bool has_closed = receive(reading.get(), shared->place, message_size, take, timeout);
  ::kill(pid, SIGKILL);
  ::waitpid(pid, nullptr, 0);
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
