#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace accelstat::http {

/// A GET or a HEAD; the server refuses every other method itself.
struct Request {
  std::string_view path;  ///< without the query
  bool accepts_gzip = false;
};

struct Response {
  unsigned status = 200;
  std::string_view content_type = "text/plain; charset=utf-8";
  /// Shared, so that many clients of one page cost the memory of one.
  std::shared_ptr<const std::string> body;
  bool is_gzip = false;
};

inline Response text_response(unsigned status, std::string text) {
  return {.status = status, .body = std::make_shared<const std::string>(std::move(text))};
}

using Handler = std::function<Response(const Request&)>;

}  // namespace accelstat::http
