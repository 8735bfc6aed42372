#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "collectors/drm/oa/report.hpp"
#include "common/base/result.hpp"

namespace accelstat::oa {

/// Whole numbers have 128 bits. Intel's equations multiply clocks by a billion, which 64 bits would
/// hold for only a few seconds of them.
using Whole = __uint128_t;
using Number = std::variant<Whole, double>;

double real_of(const Number& number);
/// Cut towards 0; never negative.
Whole whole_of(const Number& number);

/// A postfix expression from Intel's XML, such as `A 0 READ 100 UMUL $GpuCoreClocks FDIV`.
class Equation {
 public:
  struct Read {
    std::optional<Bank> bank;  ///< absent for one that only queries have
    std::uint64_t index;

    bool operator==(const Read&) const = default;
  };

  /// Each returns nothing for a value that is not known.
  struct Scope {
    std::function<std::optional<std::uint64_t>(Bank, std::uint64_t index)> read;
    std::function<std::optional<Number>(const std::string& name)> variable;
  };

  static Result<Equation> parse(std::string_view text);

  /// Absent if it needs a value that is not known. Dividing by 0 gives 0, and so does taking a
  /// whole number from a smaller one.
  [[nodiscard]] std::optional<Number> evaluate(const Scope& scope) const;

  /// Without their $.
  [[nodiscard]] std::vector<std::string> variables() const;
  [[nodiscard]] std::vector<Read> reads() const;

  bool operator==(const Equation&) const = default;

 private:
  using Operator = Number (*)(const Number&, const Number&);
  using Step = std::variant<Number, Read, std::string, Operator>;

  static Result<Step> take_step(std::string_view& text);

  std::vector<Step> steps_;
};

}  // namespace accelstat::oa
