#pragma once

#include <any>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <typeindex>
#include "common/base/parse.hpp"
#include "common/base/result.hpp"

namespace accelstat {

/// The parsed settings: one struct of each type. Whoever declares a struct is alone in reading it.
class OptionValues {
 public:
  template <class T>
  [[nodiscard]] const T& get() const {
    static const T untouched{};
    const auto found = structs_.find(typeid(T));
    return found != structs_.end() ? std::any_cast<const T&>(found->second) : untouched;
  }

  template <class T>
  T& edit() {
    return std::any_cast<T&>(structs_.try_emplace(typeid(T), T{}).first->second);
  }

  /// The names of those that a flag or the file has set.
  std::set<std::string_view> given;

 private:
  std::map<std::type_index, std::any> structs_;
};

/// One row of the table from which the flags, the file's keys, the help and the manual are made.
struct OptionRow {
  enum class Shape : std::uint8_t {
    single,
    list,    ///< a repeatable flag; a list in the file
    map,     ///< a repeatable flag, NAME:KEY=VALUE; NAME: {KEY: VALUE} in the file
    yes_no,  ///< --NAME and --no-NAME; true or false in the file
    toggle,  ///< the same for a whole section, whose key is NAME.enabled
    bare,    ///< only --NAME, for a command
  };

  /// It is refused while it has no effect, because `other` is not as `need` says.
  struct Dependency {
    std::string_view other;
    std::string_view need;
    bool (*is_idle)(const OptionValues&) = nullptr;
  };

  std::string_view name;
  Shape shape = Shape::single;
  std::string_view placeholder{};
  std::string_view default_text{};  ///< empty for none
  std::string_view help;
  bool needs_restart = false;
  /// Which of `stat`, `record` and `replay` take it too, with spaces between them.
  std::string_view commands{};
  /// Parses one value into its place. For a list, it appends.
  Result<void> (*apply)(OptionValues&, std::string_view);
  Dependency depends{};

  [[nodiscard]] bool is_switch() const { return shape == Shape::yes_no || shape == Shape::toggle; }
  [[nodiscard]] bool is_repeatable() const { return shape == Shape::list || shape == Shape::map; }
  /// Its path in the file.
  [[nodiscard]] std::string key() const {
    return std::string{name} + (shape == Shape::toggle ? ".enabled" : "");
  }
};

template <class Struct, class Field>
Field& field_in(OptionValues& values, Field Struct::* member) {
  return values.edit<Struct>().*member;
}

/// The usual OptionRow::apply. The members lead from a struct to its field.
template <auto kParse, auto kMember, auto... kInnerMembers>
Result<void> store(OptionValues& values, std::string_view text) {
  auto& field = (field_in(values, kMember).*....*kInnerMembers);
  auto value = kParse(text);
  if (!value) return Failure{value.error()};
  field = static_cast<std::remove_reference_t<decltype(field)>>(*std::move(value));
  return {};
}

/// The row of a collector's --collector.NAME.
template <auto... kMembers>
constexpr OptionRow toggle_row(std::string_view name, std::string_view help,
                               std::string_view commands = {},
                               std::string_view default_text = "true") {
  return {.name = name,
          .shape = OptionRow::Shape::toggle,
          .default_text = default_text,
          .help = help,
          .commands = commands,
          .apply = store<parse_switch, kMembers...>};
}

}  // namespace accelstat
