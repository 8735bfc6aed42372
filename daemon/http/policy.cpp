#include "daemon/http/policy.hpp"

#include <algorithm>
#include <array>

namespace accelstat::http {
namespace {

using config::WebSettings;

constexpr Duration kReadEvery = std::chrono::seconds{1};
/// Files that are half written, or a certificate without its new key, do not last this long.
constexpr Duration kSettle = std::chrono::milliseconds{100};

bool are_alike(const Result<WebSettings>& one, const Result<WebSettings>& other) {
  if (one && other) return *one == *other;
  return !one && !other && one.error().message == other.error().message;
}

/// Which of the ways of keeping strangers out are in use.
std::array<bool, 6> guards_of(const WebSettings& settings) {
  const config::TlsSettings tls = settings.tls.value_or(config::TlsSettings{});
  return {settings.tls.has_value(),    !settings.users.empty(),       tls.client_auth.is_required,
          tls.client_auth.is_verified, !tls.client_ca.origin.empty(), tls.allowed_sans.has_value()};
}

}  // namespace

Result<Policy> load_policy(const std::filesystem::path& file) {
  if (file.empty()) return Policy{};
  return config::read_web_config(file).and_then(
      [](const WebSettings& settings) { return next_policy({}, settings); });
}

Result<Policy> next_policy(const Policy& current, const WebSettings& settings) {
  // A file that a full disk has cut short is valid, and would let everybody in.
  if (!std::ranges::equal(guards_of(current.settings), guards_of(settings), std::less_equal{})) {
    return fail(Reason::unsupported,
                "turning off TLS, passwords or a check of client certificates needs a restart");
  }
  if (!settings.tls || settings.tls == current.settings.tls) return Policy{settings, current.tls};
  return make_tls_context(*settings.tls).map([&](const TlsContext& tls) {
    return Policy{settings, tls};
  });
}

void watch_web_config(Worker& worker, const std::filesystem::path& file,
                      const WebConfigListener& listener) {
  std::optional<Result<WebSettings>> told;
  for (; !worker.is_stopping(); worker.sleep_until(Clock::now() + kReadEvery)) {
    const auto read = config::read_web_config(file);
    if (told && are_alike(*told, read)) continue;
    worker.sleep_until(Clock::now() + kSettle);
    if (are_alike(read, config::read_web_config(file))) listener(told.emplace(read));
  }
}

}  // namespace accelstat::http
