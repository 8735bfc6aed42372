#include "collectors/dpa/doca_log.hpp"

#include <fmt/ranges.h>

#include <cstdint>
#include <cstdio>
#include <mutex>
#include <vector>

#include "common/base/text.hpp"

namespace accelstat::dpa {
namespace {

constexpr std::uint32_t kWarningLevel = 40;  // of enum doca_log_level
constexpr std::size_t kMostLogBytes = 2048;

std::string& unread_log() {
  thread_local std::string text;
  return text;
}

ssize_t keep_log(void* /*cookie*/, const char* bytes, std::size_t size) {
  unread_log().append(bytes, std::min(size, kMostLogBytes - unread_log().size()));
  return static_cast<ssize_t>(size);
}

/// With the time and the thread in it, the same fault would look new at every poll.
std::string_view without_prefix(std::string_view line) {
  while (line.starts_with('[')) take_until(line, ']');
  return trim(line);
}

void add_backend(const FindSymbol& find) {
  struct Backend;
  std::uint32_t (*create)(std::FILE*, Backend**) = nullptr;
  std::uint32_t (*set_level)(Backend*, std::uint32_t) = nullptr;
  Binder binder{find};
  binder.required(create, "doca_log_backend_create_with_file_sdk");
  binder.required(set_level, "doca_log_backend_set_sdk_level");
  if (!binder.missing().empty()) return;

  // DOCA has no call that takes a backend away, so the stream is never closed.
  static std::FILE* const stream =
      ::fopencookie(nullptr, "w", {nullptr, keep_log, nullptr, nullptr});
  Backend* backend = nullptr;
  if (stream != nullptr && std::setvbuf(stream, nullptr, _IONBF, 0) == 0 &&
      create(stream, &backend) == 0) {
    set_level(backend, kWarningLevel);
  }
}

}  // namespace

void capture_doca_log(const FindSymbol& find) {
  static std::once_flag once;
  std::call_once(once, add_backend, find);
}

std::string take_doca_log() {
  if (unread_log().empty()) return {};
  const std::string text = std::exchange(unread_log(), {});
  std::vector<std::string_view> messages;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view message = without_prefix(take_until(rest, '\n'));
    if (!message.empty()) messages.push_back(message);
  }
  return valid_utf8(fmt::to_string(fmt::join(messages, "; ")));
}

}  // namespace accelstat::dpa
