#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace accelstat {

/// Labels, kept as the text that stands between a sample's braces. Two sets with the same text are
/// the same series to Prometheus, so the text is also the key that keeps series apart.
class LabelSet {
 public:
  /// Repairs the value to valid UTF-8. An empty one is left out.
  LabelSet& add(std::string_view name, std::string_view value);

  [[nodiscard]] const std::string& text() const { return text_; }

  void for_each(const std::function<void(std::string_view name, std::string value)>& visit) const;
  /// Empty if there is no such label.
  [[nodiscard]] std::string value(std::string_view name) const;

 private:
  std::string text_;
};

}  // namespace accelstat
