#include "daemon/http/routes.hpp"

#include <fmt/core.h>

#include <utility>

#include "daemon/export/activity/json.hpp"
#include "daemon/export/page.hpp"
#include "daemon/http/gzip.hpp"
#include "daemon/http/status_page.hpp"

namespace accelstat::http {
namespace {

/// Only the process_* metrics can change without a new snapshot, and they may be this old.
constexpr Duration kScrapeLife = std::chrono::milliseconds{250};
constexpr Duration kActivityLife = std::chrono::milliseconds{500};
/// Past the longest usual time between scrapes.
constexpr Duration kSpareLife = std::chrono::seconds{130};
constexpr activity::Bounds kActivityBounds{10, 10};

std::string devices_phrase(const DaemonView& daemon) {
  const auto count = std::ranges::count_if(daemon.devices, &DeviceView::is_accelerator);
  if (count == 0) return "no device found";
  return fmt::format("{} device{}", count, count == 1 ? "" : "s");
}

Response json_response(const nlohmann::json& json) {
  Response response =
      text_response(200, json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
  response.content_type = "application/json";
  return response;
}

Response status_page(const DaemonView& daemon) {
  constexpr std::string_view kPlace = "METRICS_PATH";
  std::string page{status_page_html()};
  for (auto at = page.find(kPlace); at != std::string::npos;
       at = page.find(kPlace, at + daemon.telemetry_path.size())) {
    page.replace(at, kPlace.size(), daemon.telemetry_path);
  }
  Response response = text_response(200, std::move(page));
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
  if (request.path == "/") return status_page(daemon);
  if (request.path == "/-/activity" || request.path == "/-/node") {
    auto& [response, expires] = recent_[std::string{request.path}];
    if (now < expires) return response;
    expires = now + kActivityLife;
    return response = request.path == "/-/node"
                          ? json_response(describe_node_())
                          : json_response(monitor_.describe(daemon.devices, kActivityBounds));
  }
  return text_response(404, "Not found. The metrics are at " + daemon.telemetry_path + "\n");
}

void Routes::expire(Time now) {
  if (now - last_.made >= kScrapeLife) retire_scrape();
  std::erase_if(recent_, [&](const auto& entry) { return now >= entry.second.second; });
  if (now >= spare_expires_) std::string{}.swap(spare_);
}

void Routes::retire_scrape() {
  const std::shared_ptr<std::string> page = std::exchange(last_, {}).plain;
  // Not if a client still reads it, nor if most of it was for series that have gone.
  if (page.use_count() == 1 && page->size() > page->capacity() / 4) spare_ = std::move(*page);
}

Response Routes::scrape(bool gzip, const DaemonView& daemon, Time now) {
  expire(now);
  if (!last_.plain || last_.of != daemon) {
    retire_scrape();
    spare_expires_ = now + kSpareLife;
    last_ = {daemon, now, nullptr, nullptr};
    last_.plain = std::make_shared<std::string>(
        metrics::daemon_page(daemon.devices, daemon.last_reload_succeeded, daemon.probes,
                             daemon.timeline, std::exchange(spare_, {})));
  }
  if (gzip && !last_.gzip) {
    last_.gzip = std::make_shared<const std::string>(http::gzip(*last_.plain));
  }
  return {200, "text/plain; version=0.0.4; charset=utf-8", gzip ? last_.gzip : last_.plain, gzip};
}

}  // namespace accelstat::http
