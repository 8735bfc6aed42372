#pragma once

#include <filesystem>
#include <functional>

#include "common/base/worker.hpp"
#include "config/web.hpp"
#include "daemon/http/tls.hpp"

namespace accelstat::http {

/// A web config file, ready for use. The empty one serves everybody, in plain HTTP.
struct Policy {
  config::WebSettings settings{};
  TlsContext tls{};  ///< null for plain HTTP
};

/// `file` may be empty.
Result<Policy> load_policy(const std::filesystem::path& file);

/// The policy that follows `current` in a running daemon. It keeps the TLS context if it can.
Result<Policy> next_policy(const Policy& current, const config::WebSettings& settings);

using WebConfigListener = std::function<void(Result<config::WebSettings>)>;

/// The body of a thread that tells `listener` what the file and its certificates hold: soon after
/// it starts, and whenever that changes.
void watch_web_config(Worker& worker, const std::filesystem::path& file,
                      const WebConfigListener& listener);

}  // namespace accelstat::http
