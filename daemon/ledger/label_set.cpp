#include "daemon/ledger/label_set.hpp"

#include "common/base/text.hpp"

namespace accelstat {

LabelSet& LabelSet::add(std::string_view name, std::string_view value) {
  if (value.empty()) return *this;
  if (!text_.empty()) text_ += ',';
  text_.append(name).append("=\"");
  for (const char letter : valid_utf8(value)) {
    if (letter == '\\' || letter == '"' || letter == '\n') text_ += '\\';
    text_ += letter == '\n' ? 'n' : letter;
  }
  text_ += '"';
  return *this;
}

void LabelSet::for_each(const std::function<void(std::string_view, std::string)>& visit) const {
  for (std::size_t at = 0; at < text_.size(); at += 2) {  // past the quote and the comma
    const std::size_t equals = text_.find('=', at);
    const std::string_view name = std::string_view{text_}.substr(at, equals - at);
    std::string value;
    for (at = equals + 2; text_[at] != '"'; ++at) {
      const bool escaped = text_[at] == '\\';
      if (escaped) ++at;
      value += escaped && text_[at] == 'n' ? '\n' : text_[at];
    }
    visit(name, std::move(value));
  }
}

std::string LabelSet::value(std::string_view name) const {
  std::string found;
  for_each([&](std::string_view each, std::string value) {
    if (each == name) found = std::move(value);
  });
  return found;
}

}  // namespace accelstat
