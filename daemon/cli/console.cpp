#include "daemon/cli/console.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "common/base/text.hpp"

namespace accelstat::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kClearLine = "\r\x1B[K";

bool write(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

}  // namespace

Exit print(std::string_view text) {
  if (write(stdout, text)) return Exit::done;
  return report_error(fail_errno(errno, "cannot write the output").value(), Exit::failed);
}

Exit report_error(const Error& error, Exit status) {
  write(stderr, "accelstat: " + printable(error.message) + "\n");
  return status;
}

Progress::Progress(std::uint64_t total_bytes)
    : total_bytes_(std::max<std::uint64_t>(total_bytes, 1)),
      next_update_(::isatty(STDERR_FILENO) == 1 ? Clock::now() + 250ms : Time::max()) {}

void Progress::update(std::uint64_t done_bytes) {
  if (Clock::now() < next_update_) return;
  next_update_ = Clock::now() + 100ms;
  visible_ = true;
  write(stderr, fmt::format("{}Decoding: {} of {} MB ({}%)", kClearLine, done_bytes / 1'000'000,
                            total_bytes_ / 1'000'000, done_bytes * 100 / total_bytes_));
}

void Progress::clear() {
  if (visible_) write(stderr, kClearLine);
  visible_ = false;
}

}  // namespace accelstat::cli
