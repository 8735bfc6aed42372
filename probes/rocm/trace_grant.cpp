#include "probes/rocm/trace_grant.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "probes/client/environment.hpp"

namespace accelstat::probes {
namespace {

/// For a dispatch to come.
constexpr std::uint64_t kPatienceMilliseconds = 1000;
/// For the trace of a dispatch that was claimed. This is less than the daemon waits.
constexpr std::uint64_t kLongestTraceMilliseconds = 30'000;

}  // namespace

void GrantState::open(std::uint64_t most_bytes) {
  if (stage_ != Stage::closed) return;
  most_bytes_ = most_bytes;
  thread_ = 0;
  deadline_ = milliseconds_now() + kPatienceMilliseconds;
  stage_ = Stage::open;
}

void GrantState::cancel() {
  most_bytes_ = 0;
  deadline_ = stage_ == Stage::open ? 0 : deadline_;
}

void GrantState::leave_to_parent() {
  memory_.close();
  dispatch_ = 0;
  stage_ = Stage::closed;
}

bool GrantState::claim(std::uint64_t dispatch, std::uint64_t kernel) {
  if (stage_.load(std::memory_order_relaxed) != Stage::open || !move(Stage::open, Stage::tracing)) {
    return false;
  }
  kernel_ = kernel;
  dispatch_ = dispatch;
  return true;
}

void GrantState::keep_trace(const void* bytes, std::size_t size) {
  if (!move(Stage::tracing, Stage::copying)) return;
  const int programs_errno = errno;
  if (size <= most_bytes_ && fits_in_a_file(size)) {
    memory_.take(::memfd_create("accelstat-trace", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    const int memory = memory_.get();
    if (::write(memory, bytes, size) != static_cast<ssize_t>(size) ||
        ::fcntl(memory, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) != 0) {
      memory_.close();
    }
  }
  errno = programs_errno;
  stage_ = Stage::traced;
}

bool GrantState::advance(Reporter& reporter, std::uint32_t gpu) {
  if (stage_ == Stage::closed) return false;
  const std::uint64_t now = milliseconds_now();
  const bool is_overdue = now > deadline_ + kLongestTraceMilliseconds;
  if (now > deadline_ && move(Stage::open, Stage::closed)) {
    reporter.end_grant(gpu);
    return false;
  }
  const bool is_whole = stage_ == Stage::traced && (thread_ != 0 || is_overdue);
  if (!is_whole && !(is_overdue && move(Stage::tracing, Stage::closed))) return true;

  const bool is_wanted = most_bytes_ > 0;
  const auto trace = wire::make<wire::Trace>(gpu, thread_.load(), kernel_.load());
  if (!is_wanted || memory_.get() < 0 || !reporter.send_trace(trace, memory_.get())) {
    if (is_wanted) reporter.backlog.drop(gpu, wire::Drop::trace, 1);
    reporter.end_grant(gpu);
  }
  memory_.close();
  dispatch_ = 0;
  stage_ = Stage::closed;
  return false;
}

}  // namespace accelstat::probes
