#pragma once

#include <string_view>

namespace accelstat::http {

/// status_page.html, which the build embeds. METRICS_PATH in it stands for the telemetry path.
std::string_view status_page_html();

}  // namespace accelstat::http
