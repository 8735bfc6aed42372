#include "collectors/amd/sqtt/kernel_trace.hpp"

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <string>

#include "common/base/lines.hpp"
#include "common/base/text.hpp"

namespace accelstat::sqtt {
namespace {

constexpr std::size_t kMostTitleLines = 10;
constexpr std::size_t kMostRuns = 4'000'000;   // 96 MB
constexpr std::size_t kMostTimings = 200'000;  // 13 MB

std::vector<std::string> split(std::string_view line, char separator) {
  using Rules = boost::escaped_list_separator<char>;
  const boost::tokenizer<Rules, std::string_view::iterator> fields{
      line.begin(), line.end(), Rules{"", std::string{separator}, "\""}};
  return {fields.begin(), fields.end()};
}

std::optional<std::size_t> column_of(const std::vector<std::string>& names, std::string_view name) {
  const auto found = std::ranges::find(
      names, lower_case(name), [](const std::string& each) { return lower_case(trim(each)); });
  if (found == names.end()) return std::nullopt;
  return static_cast<std::size_t>(found - names.begin());
}

}  // namespace

class KernelTrace::Parser {
 public:
  explicit Parser(bool keeps_timings) : keeps_timings_(keeps_timings) {}
  explicit Parser(Visit visit) : visit_(std::move(visit)) {}

  Result<KernelTrace> read(const File& file, const File::Progress& progress) {
    const auto read = for_each_line(file, progress, [this](const Line& line) {
      const auto taken = take(line);
      // Beside thread traces, a last line with no end may still be in the writing.
      return line.has_end || visit_ ? taken : Result<void>{};
    });
    if (!read) return Failure{read.error()};
    if (columns_ == 0 && has_title_)
      return fail_at(file.path().native() + ":1", no_header().value());
    std::ranges::sort(trace_.runs_, {}, &Run::first);
    return std::move(trace_);
  }

 private:
  Result<void> take(const Line& line) {
    if (line.text.find_first_not_of(",;\t ") == std::string::npos) return {};
    return columns_ == 0 ? read_header(line) : read_row(line.text);
  }

  /// Columns are found by name: their order and number differ between ROCm releases.
  Result<void> read_header(const Line& line) {
    for (const char separator : {',', ';', '\t'}) {  // the last two as spreadsheets save it
      const auto names = split(line.text, separator);
      const auto dispatch = column_of(names, "Dispatch_Id");
      const auto thread = column_of(names, "Thread_Id");
      if (!dispatch || !thread) continue;
      separator_ = separator;
      columns_ = names.size();
      dispatch_column_ = *dispatch;
      thread_column_ = *thread;
      start_column_ = column_of(names, "Start_Timestamp");
      end_column_ = column_of(names, "End_Timestamp");
      name_column_ = column_of(names, "Kernel_Name");
      if (visit_ && !(name_column_ && start_column_ && end_column_))
        return fail(Reason::corrupt,
                    "expected the columns Kernel_Name, Start_Timestamp and End_Timestamp");
      return {};
    }
    has_title_ = has_title_ || line.has_end || visit_;
    return line.number <= kMostTitleLines ? Result<void>{} : no_header();
  }

  static Failure no_header() {
    return fail(Reason::corrupt,
                "expected a header with Dispatch_Id and Thread_Id, as rocprofv3 writes it");
  }

  Result<void> read_row(std::string_view line) {
    const auto fields = split(line, separator_);
    if (fields.size() != columns_) {
      return fail(Reason::corrupt, "{} fields, but the header has {}", fields.size(), columns_);
    }
    const auto dispatch = parse_decimal(trim(fields[dispatch_column_]));
    const auto thread = parse_decimal(trim(fields[thread_column_]));
    if (!dispatch || !thread) {
      return fail(Reason::corrupt, "{} is {}, not a whole number",
                  dispatch ? "Thread_Id" : "Dispatch_Id",
                  in_quotes(fields[dispatch ? thread_column_ : dispatch_column_].substr(0, 40)));
    }
    if (visit_) return pass_on(*thread, fields);
    if (keeps_timings_ && start_column_ && end_column_) keep_timing(*dispatch, fields);
    auto& runs = trace_.runs_;
    if (!runs.empty() && runs.back().thread == *thread && runs.back().last + 1 == *dispatch) {
      runs.back().last = *dispatch;
    } else if (runs.size() < kMostRuns) {
      runs.push_back({*dispatch, *dispatch, *thread});
    } else {
      return fail(Reason::unsupported, "the thread changes, or the ids jump, more than {} times",
                  kMostRuns);
    }
    return {};
  }

  [[nodiscard]] std::optional<Timing> timing_in(const std::vector<std::string>& fields) const {
    const auto start = parse_decimal(trim(fields[start_column_.value()]));
    const auto end = parse_decimal(trim(fields[end_column_.value()]));
    if (!start || !end || *end < *start) return std::nullopt;
    return Timing{*start, *end - *start};
  }

  /// The timeline does without one that cannot be read.
  void keep_timing(std::uint64_t dispatch, const std::vector<std::string>& fields) {
    const auto timing = timing_in(fields);
    if (timing && trace_.timings_.size() < kMostTimings) trace_.timings_[dispatch] = *timing;
  }

  [[nodiscard]] Result<void> pass_on(std::uint64_t thread,
                                     const std::vector<std::string>& fields) const {
    const auto timing = timing_in(fields);
    if (!timing) {
      return fail(
          Reason::corrupt,
          "its timestamps are not two rising whole numbers; has a spreadsheet rounded them?");
    }
    visit_({thread, trim(fields[name_column_.value()]), *timing});
    return {};
  }

  bool keeps_timings_ = false;
  bool has_title_ = false;
  Visit visit_;
  KernelTrace trace_;
  char separator_ = ',';
  std::size_t columns_ = 0;
  std::size_t dispatch_column_ = 0;
  std::size_t thread_column_ = 0;
  std::optional<std::size_t> start_column_;
  std::optional<std::size_t> end_column_;
  std::optional<std::size_t> name_column_;
};

Result<KernelTrace> KernelTrace::read(const File& file, const File::Progress& progress,
                                      bool keeps_timings) {
  return Parser{keeps_timings}.read(file, progress);
}

Result<void> KernelTrace::for_each(const File& file, const File::Progress& progress,
                                   const Visit& visit) {
  return Parser{visit}.read(file, progress).map([](const KernelTrace&) {});
}

std::optional<std::uint64_t> KernelTrace::thread_of(std::uint64_t dispatch_id) const {
  const auto after = std::ranges::upper_bound(runs_, dispatch_id, {}, &Run::first);
  if (after == runs_.begin() || std::prev(after)->last < dispatch_id) return std::nullopt;
  return std::prev(after)->thread;
}

std::optional<KernelTrace::Timing> KernelTrace::timing_of(std::uint64_t dispatch_id) const {
  const auto found = timings_.find(dispatch_id);
  return found != timings_.end() ? std::optional{found->second} : std::nullopt;
}

}  // namespace accelstat::sqtt
