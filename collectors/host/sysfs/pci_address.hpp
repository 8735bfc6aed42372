#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace accelstat {

/// The long form in lower case (`0000:3a:00.0`), from that or from the short one (`3A:00.0`).
std::optional<std::string> parse_pci_address(std::string_view text);

}  // namespace accelstat
