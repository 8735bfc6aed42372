#include "collectors/host/sysfs/pci_address.hpp"

#include <algorithm>

#include "common/base/text.hpp"

namespace accelstat {

std::optional<std::string> parse_pci_address(std::string_view text) {
  constexpr std::string_view kForm = "xxxx:xx:xx.x";
  // nvidia-smi gives the domain eight digits.
  if (text.size() == 16 && text.starts_with("0000")) text.remove_prefix(4);
  const std::string address = (text.size() == 7 ? "0000:" : "") + lower_case(text);
  const bool fits = std::ranges::equal(kForm, address, [](char form, char letter) {
    const bool is_hex = (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'f');
    return form == 'x' ? is_hex : form == letter;
  });
  return fits ? std::optional{address} : std::nullopt;
}

}  // namespace accelstat
