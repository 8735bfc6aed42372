#pragma once

#include <string>
#include <vector>

namespace accelstat::cli {

using Row = std::vector<std::string>;

/// Lays out rows of equal length: the first `text_columns` to the left, the rest to the right.
/// Every cell is made printable.
std::string align_columns(std::vector<Row> rows, std::size_t text_columns);

/// Of valid UTF-8.
std::size_t characters_in(const std::string& text);

/// At most `most` characters of valid UTF-8, the last an ellipsis if any are left out.
std::string shorten(std::string text, std::size_t most);
/// The same with the ellipsis in the middle, as the names of pods differ at their ends.
std::string shorten_middle(const std::string& text, std::size_t most);

}  // namespace accelstat::cli
