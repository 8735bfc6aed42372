#include "daemon/cli/columns.hpp"

#include <algorithm>

#include "common/base/text.hpp"

namespace accelstat::cli {
namespace {

bool begins_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; }

}  // namespace

std::size_t characters_in(const std::string& text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, begins_character));
}

std::string shorten_middle(const std::string& text, std::size_t most) {
  if (characters_in(text) <= most) return text;
  std::size_t tail = text.size();
  for (std::size_t kept = 0; kept < most / 3;) kept += begins_character(text[--tail]) ? 1U : 0U;
  return shorten(text.substr(0, tail), most - (most / 3)) + text.substr(tail);
}

std::string shorten(std::string text, std::size_t most) {
  std::size_t count = characters_in(text);
  if (count <= most) return text;
  for (; count >= most && !text.empty(); text.pop_back())
    count -= begins_character(text.back()) ? 1U : 0U;
  return text + "…";
}

std::string align_columns(std::vector<Row> rows, std::size_t text_columns) {
  std::vector<std::size_t> widths(rows.empty() ? 0 : rows.front().size());
  for (Row& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      row.at(i) = printable(row.at(i));
      widths[i] = std::max(widths[i], characters_in(row[i]));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string padding(widths[i] - characters_in(row[i]), ' ');
      text.append(i == 0 ? "" : "  ")
          .append(i < text_columns ? row[i] + padding : padding + row[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace accelstat::cli
