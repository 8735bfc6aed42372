#include "collectors/drm/oa/driver.hpp"
#include "collectors/drm/oa/recording.hpp"
#include "collectors/drm/oa/recording_writer.hpp"
#include "collectors/drm/oa/xe_interface.hpp"
#include "collectors/simulated/oa_recording.hpp"
#include "collectors/simulated/oa_unit.hpp"
#include "tests/fuzz/books.hpp"

namespace accelstat::fuzz {
namespace {

constexpr std::uint32_t kLunarLake = 0x64a0;
/// Of the input, each kind of query has this many bytes.
constexpr std::size_t kAnswerSize = 128;

std::string xe2_recording() {
  const oa::Chip chip = oa::make_chip(kLunarLake, 1, 19'200'000).value();
  oa::RecordingWriter writer{oa::Metrics{oa::built_in_set(chip.platform), chip, {}}};
  simulated::OaUnit unit{};
  unit.reset(chip.platform.generation);
  for (int count = 0; count < 3; ++count, unit.time += 1000) {
    writer.add(oa::RecordType::sample, unit.report(simulated::OaUnit::Cause::timer));
    unit.run(50'000, 20'000);
  }
  return writer.take();
}

Seeds oa_seeds() {
  Seeds seeds{xe2_recording()};
  for (const std::uint32_t pci_id : {0x0416, 0x1616, 0x9a49, 0x56a5}) {
    seeds.push_back(simulated::generate_oa_recording({.pci_id = pci_id, .reports = 5}).bytes());
  }
  return seeds;
}

void replay_oa(std::string_view input) {
  Books books;
  std::ignore =
      oa::replay(file_of(input), {}, {.by_context = true}, books.sink, [](const Run&) {}, go_on);
}

struct AnsweringKernel final : Kernel {
  explicit AnsweringKernel(std::string_view answers) : answers(answers) {}

  int ioctl(int /*descriptor*/, unsigned long /*request*/, void* argument) override {
    auto& query = *static_cast<xe::Query*>(argument);
    const std::string_view answer =
        answers.substr(std::min(answers.size(), query.kind * kAnswerSize), kAnswerSize);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): as the kernel does
    if (query.size != 0) answer.copy(reinterpret_cast<char*>(query.data), query.size);
    query.size = static_cast<std::uint32_t>(answer.size());
    return 0;
  }

  std::string_view answers;
};

Seeds xe_seeds() {
  std::string seed(9 * kAnswerSize, '\0');
  const auto answer = [&](xe::Query::Kind kind) { return &seed[kind * kAnswerSize]; };
  store(answer(xe::Query::config) + xe::kFirstItem, kLunarLake);
  store(answer(xe::Query::gt_list) + xe::kFirstItem, xe::Gt{.timer_hertz = 19'200'000});
  store(answer(xe::Query::oa_units) + xe::kFirstOaUnit, xe::OaUnit{.timer_hertz = 19'200'000});
  store(answer(xe::Query::topology), xe::TopologyMask{0, xe::TopologyMask::compute_cores, 8});
  store(answer(xe::Query::topology) + sizeof(xe::TopologyMask), 0xFFU);
  // Tiger Lake's reports take the vector code, and these are more than it adds at a time.
  std::string long_seed = seed + std::string(oa::Summer::kMostWaiting * 256, '\x7F');
  store(&long_seed[(xe::Query::config * kAnswerSize) + xe::kFirstItem], 0x9a49U);
  return {seed, long_seed};
}

/// As answers to queries, and then as a stream of bare reports.
void read_xe(std::string_view input) {
  const auto driver = oa::make_xe(std::make_shared<AnsweringKernel>(input), Descriptor{});
  const auto chip = driver->describe();
  if (!chip) return;
  driver->read_timer();
  const oa::Format format = chip->platform.format();
  oa::Summer fastest{format};
  oa::Summer portable{format, Code::portable};
  oa::Decoder decoder{chip->platform};
  oa::RecordSplitter splitter{size_of(format)};
  std::ignore = splitter.feed(input, [&](oa::RecordType type, Bytes payload) {
    return decoder.add(type, payload, [&](const oa::Interval& interval) {
      fastest.add(interval.before, interval.after);
      portable.add(interval.before, interval.after);
    });
  });
  require(fastest.take() == portable.take());
}

}  // namespace

std::vector<Target> intel_targets() {
  return {{"oa", oa_seeds, replay_oa}, {"xe", xe_seeds, read_xe}};
}

}  // namespace accelstat::fuzz
