#include "collectors/drm/oa/equation.hpp"

#include <algorithm>
#include <map>

#include "common/base/text.hpp"

namespace accelstat::oa {
namespace {

using In = const Number&;

/// As in Intel's generated C: a real operand makes the operation real, and the result is then cut.
template <class Operation>
Number in_whole(In a, In b) {
  if (std::holds_alternative<Whole>(a) && std::holds_alternative<Whole>(b)) {
    return Operation{}(whole_of(a), whole_of(b));
  }
  return whole_of(Operation{}(real_of(a), real_of(b)));
}

template <class Operation>
Number in_real(In a, In b) {
  return Operation{}(real_of(a), real_of(b));
}

template <class Operation>
Number on_wholes(In a, In b) {
  return Whole{Operation{}(whole_of(a), whole_of(b))};
}

struct Least {
  auto operator()(auto a, auto b) const { return std::min(a, b); }
};
struct Most {
  auto operator()(auto a, auto b) const { return std::max(a, b); }
};
struct Excess {
  auto operator()(auto a, auto b) const { return a - std::min(a, b); }
};
struct Quotient {
  auto operator()(auto a, auto b) const { return b == 0 ? 0 : a / b; }
};
struct Left {
  Whole operator()(Whole a, Whole b) const { return b < 64 ? a << b : 0; }
};
struct Right {
  Whole operator()(Whole a, Whole b) const { return b < 64 ? a >> b : 0; }
};

const auto& operators() {
  static const std::map<std::string_view, Number (*)(In, In)> by_name{
      {"UADD", in_whole<std::plus<>>},
      {"USUB", in_whole<Excess>},
      {"UMUL", in_whole<std::multiplies<>>},
      {"UMIN", in_whole<Least>},
      {"UDIV", on_wholes<Quotient>},
      {"AND", on_wholes<std::bit_and<>>},
      {"<<", on_wholes<Left>},
      {">>", on_wholes<Right>},
      {"FADD", in_real<std::plus<>>},
      {"FSUB", in_real<std::minus<>>},
      {"FMUL", in_real<std::multiplies<>>},
      {"FDIV", in_real<Quotient>},
      {"FMAX", in_real<Most>},
      {"UGT", on_wholes<std::greater<>>},
      {"UGTE", on_wholes<std::greater_equal<>>},
      {"ULT", on_wholes<std::less<>>},
      {"ULTE", on_wholes<std::less_equal<>>},
      {"&&", on_wholes<std::logical_and<>>}};
  return by_name;
}

const auto& banks() {
  static const std::map<std::string_view, std::optional<Bank>> by_name{
      {"GPU_TIME", Bank::time}, {"GPU_CLOCK", Bank::clock}, {"A", Bank::a}, {"B", Bank::b},
      {"C", Bank::c},           {"PEC", Bank::pec},         {"PERFCNT", {}}};
  return by_name;
}

template <class Wanted, class Steps>
std::vector<Wanted> only(const Steps& steps) {
  std::vector<Wanted> found;
  for (const auto& step : steps) {
    if (const auto* wanted = std::get_if<Wanted>(&step)) found.push_back(*wanted);
  }
  return found;
}

}  // namespace

double real_of(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

Whole whole_of(const Number& number) {
  if (const auto* whole = std::get_if<Whole>(&number)) return *whole;
  const double real = std::get<double>(number);
  return real > 0 ? static_cast<Whole>(std::min(real, 1e38)) : 0;
}

Result<Equation::Step> Equation::take_step(std::string_view& text) {
  const std::string_view word = take_word(text);
  if (const auto bank = banks().find(word); bank != banks().end()) {
    const auto index = parse_number(take_word(text));
    if (index && take_word(text) == "READ") return Read{bank->second, *index};
    return fail(Reason::corrupt, "{} must be followed by a number and READ", word);
  }
  if (const auto found = operators().find(word); found != operators().end()) return found->second;
  if (word.size() > 1 && word.starts_with('$')) return std::string{word.substr(1)};
  if (const auto number = word == "true" ? 1 : parse_number(word)) return Number{Whole{*number}};
  return fail(Reason::corrupt, "{} is not a number, a $name, a bank or an operator",
              in_quotes(word.substr(0, 40)));
}

Result<Equation> Equation::parse(std::string_view text) {
  // Many times Intel's longest.
  if (text.size() > 4096) return fail(Reason::corrupt, "is longer than 4096 characters");
  Equation equation;
  std::size_t depth = 0;
  while (!trim(text).empty()) {
    auto step = take_step(text);
    if (!step) return Failure{step.error()};
    const bool is_operator = std::holds_alternative<Operator>(*step);
    if (is_operator && depth < 2) return fail(Reason::corrupt, "an operator lacks its operands");
    depth = is_operator ? depth - 1 : depth + 1;
    equation.steps_.push_back(*std::move(step));
  }
  if (depth != 1) return fail(Reason::corrupt, "leaves {} values instead of one", depth);
  return equation;
}

std::optional<Number> Equation::evaluate(const Scope& scope) const {
  std::vector<Number> stack;
  for (const Step& step : steps_) {
    std::optional<Number> value;
    if (const auto* apply = std::get_if<Operator>(&step)) {
      value = (*apply)(stack[stack.size() - 2], stack.back());
      stack.resize(stack.size() - 2);
    } else if (const auto* name = std::get_if<std::string>(&step)) {
      value = scope.variable(*name);
    } else if (const auto* read = std::get_if<Read>(&step)) {
      const auto sum = read->bank ? scope.read(*read->bank, read->index) : std::nullopt;
      if (sum) value = Whole{*sum};
    } else {
      value = std::get<Number>(step);
    }
    if (!value) return std::nullopt;
    stack.push_back(*value);
  }
  return stack.at(0);
}

std::vector<std::string> Equation::variables() const { return only<std::string>(steps_); }
std::vector<Equation::Read> Equation::reads() const { return only<Read>(steps_); }

}  // namespace accelstat::oa
