#include "config/schema.hpp"

namespace accelstat::config {

Result<OptionValues> Schema::parse(const Values& values) const {
  OptionValues parsed;
  for (const OptionRow& row : rows) {
    std::vector<std::string> texts;
    if (const auto given = values.find(row.name); given != values.end()) {
      texts = given->second;
      parsed.given.insert(row.name);
    } else if (!row.default_text.empty()) {
      texts.emplace_back(row.default_text);
    }
    for (const std::string& text : texts) {
      const auto applied = row.apply(parsed, text);
      if (!applied) return fail_at(fmt::format("--{}", row.name), applied.error());
    }
  }
  return check(parsed).map([&] { return std::move(parsed); });
}

}  // namespace accelstat::config
