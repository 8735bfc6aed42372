#include "daemon/http/routes.hpp"

#include <fmt/core.h>

#include "daemon/http/gzip.hpp"
#include "daemon/metrics/page.hpp"
#include "daemon/version.hpp"

namespace accelstat::http {
namespace {

/// Only the process_* metrics can change without a new snapshot, and they may be this old.
constexpr Duration kScrapeLife = std::chrono::milliseconds{250};

std::string devices_phrase(const DaemonView& daemon) {
  const std::size_t count = daemon.devices.size();
  if (count == 0) return "no device found";
  return fmt::format("{} device{}", count, count == 1 ? "" : "s");
}

Response landing_page(const DaemonView& daemon) {
  Response response =
      text_response(200, fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<title>accelstat</title>
<h1>accelstat {0}</h1>
<p>Accelerator use by process and thread: {1}.</p>
<ul>
<li><a href=".{2}">{2}</a>
<li><a href="./-/healthy">/-/healthy</a>
<li><a href="./-/ready">/-/ready</a>
</ul>
</html>
)",
                                     version(), devices_phrase(daemon), daemon.telemetry_path));
  response.content_type = "text/html; charset=utf-8";
  return response;
}

}  // namespace

Response Routes::answer(const Request& request, const DaemonView& daemon, Time now) {
  if (request.path == daemon.telemetry_path) return scrape(request.accepts_gzip, daemon, now);
  // A failed device is no reason to restart the daemon, or to stop scraping the other devices.
  if (request.path == "/-/healthy") return text_response(200, "Healthy.\n");
  if (request.path == "/-/ready") {
    return text_response(200, "Ready: " + devices_phrase(daemon) + ".\n");
  }
  if (request.path == "/") return landing_page(daemon);
  return text_response(404, "Not found. The metrics are at " + daemon.telemetry_path + "\n");
}

void Routes::expire(Time now) {
  if (now - last_.made >= kScrapeLife) last_ = {};
}

Response Routes::scrape(bool gzip, const DaemonView& daemon, Time now) {
  expire(now);
  if (!last_.plain || last_.of != daemon) {
    last_ = {daemon, now, nullptr, nullptr};
    last_.plain = std::make_shared<const std::string>(
        metrics::daemon_page(daemon.devices, daemon.last_reload_succeeded, daemon.probes));
  }
  if (gzip && !last_.gzip) {
    last_.gzip = std::make_shared<const std::string>(http::gzip(*last_.plain));
  }
  return {200, "text/plain; version=0.0.4; charset=utf-8", gzip ? last_.gzip : last_.plain, gzip};
}

}  // namespace accelstat::http
