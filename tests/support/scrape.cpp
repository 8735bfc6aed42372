#include "tests/support/scrape.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "daemon/export/page.hpp"

namespace accelstat::test {
namespace {

/// `at` is on the opening brace, and ends past the closing one.
Labels read_labels(const std::string& line, std::size_t& at) {
  Labels labels;
  while (line.at(at++) != '}') {
    const std::size_t equals = line.find("=\"", at);
    std::string& value = labels[line.substr(at, equals - at)];
    for (at = equals + 2; line.at(at) != '"'; ++at) {
      const bool escaped = line[at] == '\\';
      if (escaped) ++at;
      value += escaped && line.at(at) == 'n' ? '\n' : line.at(at);
    }
    ++at;
  }
  return labels;
}

std::string page_of(const DeviceSnapshot& device) {
  const DeviceView view{std::make_shared<DeviceSnapshot>(device)};
  return metrics::daemon_page({&view, 1}, true);
}

}  // namespace

Scrape::Scrape(const std::string& page) {
  std::istringstream lines{page};
  std::string family;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("# ")) {
      const std::size_t end = line.find(' ', 7);
      family = line.substr(7, end - 7);
      if (!(line.starts_with("# TYPE") ? types : helps)
               .emplace(family, line.substr(end + 1))
               .second) {
        throw std::runtime_error{"split family: " + line};
      }
      continue;
    }
    std::size_t at = line.find_first_of("{ ");
    const std::string name = line.substr(0, at);
    const Labels labels = line.at(at) == '{' ? read_labels(line, at) : Labels{};
    if (!name.starts_with(family)) throw std::runtime_error{"outside its family: " + line};
    if (!metrics[name].emplace(labels, std::stod(line.substr(at))).second) {
      throw std::runtime_error{"repeated series: " + line};
    }
  }
}

Scrape::Scrape(const DeviceSnapshot& device) : Scrape(page_of(device)) {}

std::map<Labels, double> Scrape::select(const std::string& name, const Labels& labels) const {
  const auto found = metrics.find(name);
  if (found == metrics.end()) return {};
  auto series = found->second;
  std::erase_if(series,
                [&](const auto& each) { return !std::ranges::includes(each.first, labels); });
  return series;
}

double Scrape::sum(const std::string& name, const Labels& labels) const {
  double total = 0;
  for (const auto& [unused, value] : select(name, labels)) total += value;
  return total;
}

}  // namespace accelstat::test
