#include "config/file.hpp"

#include <algorithm>

#include "common/base/text.hpp"
#include "config/yaml.hpp"

namespace accelstat::config {
namespace {

const OptionRow* find_setting(const Schema& schema, const std::string& key) {
  const auto found = std::ranges::find(schema.rows, key, &OptionRow::key);
  return found == schema.rows.end() ? nullptr : &*found;
}

/// The first key in a section; empty if `key` is not one.
std::string first_key_in(const Schema& schema, const std::string& key) {
  for (const OptionRow& setting : schema.rows) {
    if (setting.key().starts_with(key + ".")) return setting.key();
  }
  return {};
}

/// The key or section that was most likely meant.
std::string suggestion_for(const Schema& schema, const std::string& key) {
  std::vector<std::string> names;
  for (const OptionRow& setting : schema.rows) {
    std::string name = setting.key();
    if (name.ends_with("." + key)) return name;  // right, but outside its section
    for (; !name.empty(); name.resize(name.find('.') == std::string::npos ? 0 : name.rfind('.'))) {
      names.push_back(name);
    }
  }
  return nearest(key, names);
}

/// Walks only the sections that the table has, so aliases cannot make the walk long or endless.
class Reader {
 public:
  Reader(const Schema& schema, std::string file) : schema_(schema), file_(std::move(file)) {}

  Result<ConfigFile> read(const YAML::Node& root) {
    if (!root.IsNull() && !root.IsMap()) {
      return fail_on(root, "expected sections such as \"poll:\", each with its keys below it");
    }
    return read_section(root, "").map([&] { return ConfigFile{values_, lines_}; });
  }

 private:
  [[nodiscard]] Failure fail_on(const YAML::Node& node, std::string_view message) const {
    return fail(Reason::corrupt, "{}:{}: {}", file_, node.Mark().line + 1, message);
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the table's longest key
  Result<void> read_section(const YAML::Node& section, const std::string& prefix) {
    for (const auto& entry : section) {
      const YAML::Node name = entry.first;
      const YAML::Node value = entry.second;
      const std::string key = prefix + name.Scalar();
      if (auto once = check_once(name, key); !once) return once;
      Result<void> read;
      if (const OptionRow* setting = find_setting(schema_, key)) {
        read = read_setting(*setting, name, value);
      } else if (const std::string example = first_key_in(schema_, key); example.empty()) {
        read =
            fail_on(name, fmt::format("unknown key {}; did you mean {}?",
                                      in_quotes(key.substr(0, 200)), suggestion_for(schema_, key)));
      } else if (value.IsMap() || value.IsNull()) {
        read = read_section(value, key + ".");
      } else {
        read = fail_on(name, fmt::format("{} is a section; did you mean {}?", key, example));
      }
      if (!read) return read;
    }
    return {};
  }

  Result<void> read_setting(const OptionRow& setting, const YAML::Node& name,
                            const YAML::Node& value) {
    const bool may_be_empty = setting.is_repeatable() && setting.default_text.empty();
    if (setting.shape == OptionRow::Shape::map && value.IsMap()) return read_map(setting, value);
    if (value.IsNull() || (value.IsSequence() && value.size() == 0)) {
      if (!may_be_empty) return fail_on(name, setting.key() + " has no value");
      values_[setting.name] = {};
      return {};
    }
    if (!setting.is_repeatable() || !value.IsSequence()) return read_value(setting, name, value);
    for (const auto& item : value) {
      if (auto read = read_value(setting, item.IsNull() ? name : item, item); !read) return read;
    }
    return {};
  }

  Result<void> read_map(const OptionRow& setting, const YAML::Node& map) {
    values_[setting.name] = {};
    for (const auto& outer : map) {
      if (auto once = check_once(outer.first, setting.key() + "." + outer.first.Scalar()); !once) {
        return once;
      }
      if (!outer.second.IsMap()) {
        return fail_on(outer.first, setting.key() + ": expected NAME: {LABEL: VALUE}");
      }
      for (const auto& inner : outer.second) {
        const YAML::Node text{fmt::format("{}:{}={}", outer.first.Scalar(), inner.first.Scalar(),
                                          inner.second.Scalar())};
        if (auto read = read_value(setting, inner.first, text); !read) return read;
      }
    }
    return {};
  }

  Result<void> check_once(const YAML::Node& name, const std::string& key) {
    const auto [first, is_new] = lines_.emplace(key, name.Mark().line + 1);
    if (is_new) return {};
    return fail_on(name, fmt::format("{} is repeated; it is first on line {}", key, first->second));
  }

  Result<void> read_value(const OptionRow& setting, const YAML::Node& place,
                          const YAML::Node& value) {
    if (!value.IsScalar()) {
      return fail_on(
          place, fmt::format("{}: expected {}, as plain or quoted text", setting.key(),
                             setting.placeholder.empty() ? "true or false" : setting.placeholder));
    }
    if (const auto applied = setting.apply(checked_, value.Scalar()); !applied) {
      return fail_on(place, setting.key() + ": " + applied.error().message);
    }
    values_[setting.name].push_back(value.Scalar());
    return {};
  }

  const Schema& schema_;
  std::string file_;
  std::map<std::string, int> lines_;
  Values values_;
  OptionValues checked_;
};

}  // namespace

Result<ConfigFile> read_config_file(const Schema& schema, const std::filesystem::path& path) {
  return read_yaml(path).and_then(
      [&](const YAML::Node& root) { return Reader{schema, path}.read(root); });
}

}  // namespace accelstat::config
