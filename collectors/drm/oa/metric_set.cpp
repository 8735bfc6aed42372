// Reads Intel's XML. The only file that includes pugixml.

#include "collectors/drm/oa/metric_set.hpp"

#include <algorithm>
#include <map>
#include <pugixml.hpp>

#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::oa {
namespace {

using Node = pugi::xml_node;

/// Intel's largest file has 1.6 MB, and its largest set some hundred counters.
constexpr std::size_t kLargestFile = std::size_t{16} << 20;
constexpr std::size_t kMostCounters = 1024;

std::string text_of(Node node, const char* attribute) {
  return valid_utf8(node.attribute(attribute).value());
}

bool is_guid(std::string_view text) {
  constexpr std::string_view kShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  return std::ranges::equal(text, kShape, [](const char& letter, char shape) {
    return shape == '-' ? letter == '-' : parse_digits({&letter, 1}, 16).has_value();
  });
}

class SetReader {
 public:
  SetReader(std::string path, std::string text) : path_(std::move(path)), text_(std::move(text)) {}

  Result<MetricSet> read(std::string_view wanted) {
    if (const auto parsed = document_.load_buffer(text_.data(), text_.size()); !parsed) {
      return fail(Reason::corrupt, "{}: {}", place_of(parsed.offset), parsed.description());
    }
    return find_set(wanted).and_then([this](Node set) { return read_set(set); });
  }

 private:
  [[nodiscard]] std::string place_of(std::ptrdiff_t offset) const {
    const auto before = std::string_view{text_}.substr(0, static_cast<std::size_t>(offset));
    return fmt::format("{}:{}", path_, std::ranges::count(before, '\n') + 1);
  }

  [[nodiscard]] Failure fail_on(Node node, const std::string& what) const {
    return fail(Reason::corrupt, "{}: {}", place_of(node.offset_debug()), what);
  }

  [[nodiscard]] Result<Node> find_set(std::string_view wanted) const {
    std::vector<std::string> names;
    for (const Node set : document_.child("metrics").children("set")) {
      names.push_back(text_of(set, "symbol_name"));
      for (const char* key : {"symbol_name", "hw_config_guid", "name"}) {
        if (lower_case(text_of(set, key)) == lower_case(wanted)) return set;
      }
    }
    if (names.empty()) {
      return fail(Reason::corrupt, "{}: holds no <set> in a <metrics>, as Intel's files do", path_);
    }
    return fail(Reason::absent, "{}: has no set {}; the nearest of its {} is {}", path_,
                in_quotes(wanted), names.size(), in_quotes(nearest(wanted, names)));
  }

  [[nodiscard]] Result<MetricSet> read_set(Node node) const {
    MetricSet set{text_of(node, "symbol_name"), text_of(node, "hw_config_guid"),
                  text_of(node, "chipset")};
    if (set.name.empty()) return fail_on(node, "the set has no symbol_name");
    if (!is_guid(set.guid)) return fail_on(node, "hw_config_guid is not a GUID");
    if (text_of(node, "oa_format").find("MPEC") != std::string::npos) {
      return fail_on(node, "this set is for the media engine's OA unit, which is not read");
    }
    for (const Node child : node.children("register_config")) {
      auto block = read_block(child);
      if (!block) return Failure{block.error()};
      set.blocks.push_back(*std::move(block));
    }
    return read_counters(node).map([&](std::vector<MetricSet::Counter> counters) {
      set.counters = std::move(counters);
      return set;
    });
  }

  /// Absent if the attribute is.
  [[nodiscard]] Result<std::optional<Equation>> equation_in(Node node, const char* key) const {
    if (node.attribute(key).empty()) return std::nullopt;
    const auto equation = Equation::parse(node.attribute(key).value());
    if (!equation) return fail_on(node, fmt::format("{}: {}", key, equation.error().message));
    return *equation;
  }

  [[nodiscard]] Result<MetricSet::Block> read_block(Node node) const {
    static const std::map<std::string, RegisterKind> kinds{
        {"NOA", RegisterKind::mux}, {"OA", RegisterKind::boolean}, {"FLEX", RegisterKind::flex}};
    const auto kind = kinds.find(text_of(node, "type"));
    if (kind == kinds.end()) return fail_on(node, "type must be NOA, OA or FLEX");
    const auto availability = equation_in(node, "availability");
    if (!availability) return Failure{availability.error()};
    MetricSet::Block block{kind->second, {}, *availability};
    for (const Node child : node.children("register")) {
      const std::uint64_t address = parse_number(text_of(child, "address")).value_or(UINT64_MAX);
      const std::uint64_t value = parse_number(text_of(child, "value")).value_or(UINT64_MAX);
      if (std::max(address, value) > UINT32_MAX) {
        return fail_on(child, "address and value must be numbers of 32 bits");
      }
      block.registers.push_back(
          {static_cast<std::uint32_t>(address), static_cast<std::uint32_t>(value)});
    }
    return block;
  }

  [[nodiscard]] Result<MetricSet::Counter> read_counter(Node node) const {
    const auto equation = equation_in(node, "equation");
    if (!equation) return Failure{equation.error()};
    if (!*equation || text_of(node, "symbol_name").empty()) {
      return fail_on(node, "a counter needs a symbol_name and an equation");
    }
    const std::string type = text_of(node, "data_type");
    return equation_in(node, "availability").map([&](const std::optional<Equation>& availability) {
      return MetricSet::Counter{text_of(node, "symbol_name"), text_of(node, "units"), **equation,
                                type == "float" || type == "double", availability};
    });
  }

  [[nodiscard]] Result<std::vector<MetricSet::Counter>> read_counters(Node set) const {
    std::vector<MetricSet::Counter> waiting;
    std::map<std::string, Node> nodes;
    for (const Node node : set.children("counter")) {
      auto counter = read_counter(node);
      if (!counter) return Failure{counter.error()};
      if (!nodes.emplace(counter->name, node).second) {
        return fail_on(node, "a second counter is called " + in_quotes(counter->name));
      }
      if (nodes.size() > kMostCounters) return fail_on(node, "a set has at most 1024 counters");
      waiting.push_back(*std::move(counter));
    }

    return in_order(std::move(waiting), nodes);
  }

  /// Each after those that it refers to, and otherwise as they were.
  [[nodiscard]] Result<std::vector<MetricSet::Counter>> in_order(
      std::vector<MetricSet::Counter> waiting, const std::map<std::string, Node>& nodes) const {
    std::map<std::string, std::set<std::string>> needs;  // by counter: those that still wait
    for (const MetricSet::Counter& counter : waiting) {
      for (const std::string& name : counter.equation.variables()) {
        if (nodes.contains(name)) needs[counter.name].insert(name);
      }
    }
    std::vector<MetricSet::Counter> ordered;
    while (!waiting.empty()) {
      const auto ready =
          std::ranges::find_if(waiting, [&](const auto& each) { return needs[each.name].empty(); });
      if (ready == waiting.end()) {
        return fail_on(nodes.at(waiting[0].name), "its equation leads into a circle of counters");
      }
      for (auto& [name, needed] : needs) needed.erase(ready->name);
      ordered.push_back(std::move(*ready));
      waiting.erase(ready);
    }
    return ordered;
  }

  std::string path_;
  std::string text_;
  pugi::xml_document document_;
};

}  // namespace

bool MetricSet::is_for(const Platform& platform) const {
  return chipset.empty() || lower_case(chipset).starts_with(lower_case(platform.chipset));
}

std::set<std::string> MetricSet::properties() const {
  std::set<std::string> names;
  const auto add = [&](const std::optional<Equation>& equation) {
    if (!equation) return;
    for (const std::string& name : equation->variables()) names.insert(name);
  };
  for (const Block& block : blocks) add(block.availability);
  for (const Counter& counter : counters) {
    add(counter.equation);
    add(counter.availability);
  }
  for (const Counter& counter : counters) names.erase(counter.name);
  return names;
}

Result<MetricSet> load_metric_set(const std::filesystem::path& file, std::string_view wanted) {
  return read_file(file, kLargestFile).and_then([&](std::string text) {
    return SetReader{file.native(), std::move(text)}.read(wanted);
  });
}

}  // namespace accelstat::oa
