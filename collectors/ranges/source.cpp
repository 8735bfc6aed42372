#include "collectors/ranges/source.hpp"

#include "collectors/ranges/collector.hpp"
#include "collectors/ranges/ftrace_file.hpp"
#include "collectors/ranges/report.hpp"

namespace accelstat::ranges {
namespace {

constexpr std::array kRows{
    toggle_row<&Options::enabled>("collector.ranges",
                                  "Count application ranges, on the device host."),
    OptionRow{.name = "collector.ranges.atrace",
              .shape = OptionRow::Shape::yes_no,
              .default_text = "true",
              .help = "Also count atrace markers, from a tracefs instance. Off under --demo.",
              .apply = store<parse_switch, &Options::takes_markers>}};

std::vector<Offer> offers(const Host& host, const OptionValues& values) {
  if (!values.get<Options>().enabled) return {};
  return {make_offer(host, values)};
}

Result<void> play_text(const RecordedFiles& recorded, Replayer& replayer) {
  const auto sink = [&]() -> Sink& {
    return replayer.sink({.id = std::string{kHostDevice}, .id_space = IdSpace::recorded}, kName);
  };
  return recorded.open().and_then(
      [&](const File& file) { return replay(file, sink, replayer.progress()); });
}

// A trace's text often lies beside its .dat file, and has no marker.
constexpr std::array kFormats{FileFormat{.extension = ".txt",
                                         .is_start = is_ftrace_text,
                                         .has_common_extension = true,
                                         .may_be_unrelated = true,
                                         .play = play_text}};
constexpr std::array kMetrics{&kCompleted, &kSeconds};

}  // namespace

constinit const Source kSource{
    .name = kName, .options = kRows, .metrics = kMetrics, .formats = kFormats, .offers = offers};

}  // namespace accelstat::ranges
