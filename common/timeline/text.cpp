#include "common/timeline/text.hpp"

#include <array>

#include "common/base/text.hpp"

namespace accelstat::timeline {
namespace {

enum class Shape : std::uint8_t { whole, pair, instant };

struct Form {
  std::string_view category;
  Shape shape;
};

/// By Kind.
constexpr std::array kForms{Form{"range", Shape::whole},        Form{"async_range", Shape::pair},
                            Form{"cuda_range", Shape::pair},    Form{"marker", Shape::instant},
                            Form{"submission", Shape::instant}, Form{"job", Shape::pair},
                            Form{"dispatch", Shape::pair},      Form{"execution", Shape::whole}};

/// One line. Text is cut so that the lines of any event fit a page together.
class Line {
 public:
  Line(std::string_view phase, std::string_view name, const Event& event) {
    text("ph", phase).text("name", name);
    number("pid", event.process.id).number("tid", event.thread.id);
  }

  Line& text(std::string_view key, std::string_view value) {
    constexpr std::size_t kLongest = 512;
    std::string quoted = in_quotes(value.substr(0, kLongest));
    for (std::size_t size = kLongest / 2; quoted.size() > kLongest; size /= 2) {
      quoted = in_quotes(value.substr(0, size));
    }
    return member(key, quoted);
  }

  Line& number(std::string_view key, std::uint64_t value) {
    return member(key, std::to_string(value));
  }

  /// In microseconds, with every digit.
  Line& time(std::string_view key, std::uint64_t nanoseconds) {
    std::string fraction = std::to_string(1000 + (nanoseconds % 1000));
    fraction.front() = '.';
    return member(key, std::to_string(nanoseconds / 1000).append(fraction));
  }

  /// Perfetto would give a plain id to the whole trace, and not to the process.
  Line& local_id(std::uint64_t id) {
    member("id2", "{").text("local", std::to_string(id));
    line_ += '}';
    return *this;
  }

  std::string end(const std::vector<Argument>& arguments) {
    member("args", "{");
    for (const auto& [name, value] : arguments) {
      const auto* words = std::get_if<std::string>(&value);
      if (words == nullptr) {
        number(name, std::get<std::uint64_t>(value));
      } else if (!words->empty()) {
        text(name, *words);
      }
    }
    return std::move(line_.append("}}\n"));
  }

 private:
  Line& member(std::string_view key, std::string_view value) {
    line_.append(line_.back() == '{' ? "\"" : ",\"").append(key).append("\":").append(value);
    return *this;
  }

  std::string line_ = ",{";
};

}  // namespace

std::string lines_of(const Event& event, std::uint64_t id) {
  const Span& span = event.span;
  const Form& form = kForms.at(static_cast<std::size_t>(span.kind));
  const std::uint64_t start_ns = span.start_ns + span.to_host_ns;
  const auto line = [&](std::string_view phase, std::uint64_t time_ns) {
    Line begun{phase, span.name, event};
    begun.text("cat", form.category).time("ts", time_ns);
    return begun;
  };
  if (form.shape == Shape::instant) return line("i", start_ns).end(span.arguments);
  if (form.shape == Shape::whole) {
    return line("X", start_ns).time("dur", span.nanoseconds).end(span.arguments);
  }
  const std::string pair = line("b", start_ns).local_id(id).end(span.arguments);
  return pair + line("e", start_ns + span.nanoseconds).local_id(id).end({});
}

std::string process_name_line(const Event& event) {
  return Line{"M", "process_name", event}.end({{"name", event.process.name}});
}

std::string thread_name_line(const Event& event) {
  return Line{"M", "thread_name", event}.end({{"name", event.thread.name}});
}

}  // namespace accelstat::timeline
