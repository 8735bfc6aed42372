#include <list>
#include <random>

#include "collectors/drm/oa/metrics.hpp"
#include "collectors/drm/oa/options.hpp"
#include "collectors/drm/oa/stream.hpp"
#include "collectors/simulated/intel_kernel.hpp"
#include "collectors/simulated/oa_recording.hpp"
#include "tests/support/files.hpp"
#include "tests/support/igt.hpp"
#include "tests/support/must.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

using oa::Bank;
using oa::Format;
using simulated::OaUnit;

constexpr std::uint32_t kTigerLake = 0x9a49;
constexpr std::uint32_t kMeteorLake = 0x7d55;
constexpr std::uint32_t kLunarLake = 0x64a0;

oa::Chip chip_of(std::uint32_t pci_id, std::uint64_t hertz = 19'200'000) {
  oa::Chip chip = oa::make_chip(pci_id, 5, hertz).value();
  oa::add_topology(chip, oa::parse_i915_topology(simulated::i915_topology(0x3f)).value());
  return chip;
}

std::optional<double> value_of(const std::string& text) {
  const auto value = oa::Equation::parse(text).value().evaluate(
      {[](Bank, std::uint64_t index) { return index * 10; },
       [](const std::string& name) {
         return name == "Half" ? std::optional{oa::Number{0.5}} : std::nullopt;
       }});
  return value ? std::optional{oa::real_of(*value)} : std::nullopt;
}

/// What a decoder makes of some reports: each interval's context, or -1.
std::vector<std::int64_t> contexts_of(
    std::uint32_t pci_id, const std::vector<std::array<std::uint32_t, 2>>& flags_and_words) {
  const oa::Platform platform = oa::platform_of(pci_id).value();
  std::vector<std::int64_t> contexts;
  oa::Decoder decoder{platform};
  const auto take = [&](const oa::Interval& interval) {
    contexts.push_back(interval.context ? std::int64_t{*interval.context} : -1);
  };
  std::string report(size_of(platform.format()), '\0');
  for (const auto& [flags, word] : flags_and_words) {
    store(report.data(), flags);
    store(&report[platform.format() == Format::pec64 ? 16 : 8], word);
    must(decoder.add(oa::RecordType::sample, report, take));
    decoder.keep();
  }
  must(decoder.add(oa::RecordType::sample, report, take));
  return contexts;
}

std::string xml_error(const std::string& body, const std::string& attributes = "") {
  const TempDir folder;
  write_file(
      folder / "m.xml",
      "<metrics>\n<set symbol_name='S' hw_config_guid='01234567-0123-0123-0123-0123456789ab' " +
          attributes + ">\n" + body + "\n</set></metrics>");
  const auto set = oa::load_metric_set(folder / "m.xml", "S");
  return set ? "" : set.error().message;
}

const std::map<std::string, std::uint32_t> intel_files{
    {"i915-oa-sklgt2.xml", 0x1912}, {"i915-oa-tglgt2.xml", kTigerLake},
    {"i915-oa-adl.xml", 0x46a6},    {"i915-oa-mtlgt2.xml", kMeteorLake},
    {"xe-oa-lnl.xml", kLunarLake},  {"xe-oa-bmg.xml", 0xe20b}};

}  // namespace

TEST_CASE("oa: every counter of random reports rises as IGT's library says") {
  if (lacks(Igt::is_installed(), Igt::kHint)) return;
  const auto [pci_id, a_counters] = GENERATE(table<std::uint32_t, std::uint64_t>(
      {{0x0416, 45}, {0x1912, 36}, {kTigerLake, 36}, {kMeteorLake, 38}}));
  const Igt igt{pci_id};
  const Format format = oa::platform_of(pci_id)->format();
  std::vector<oa::Field> fields;
  for (const auto& [bank, count] :
       std::vector<std::pair<Bank, std::uint64_t>>{{Bank::time, 1},
                                                   {Bank::clock, format == Format::a45 ? 0 : 1},
                                                   {Bank::a, a_counters},
                                                   {Bank::b, 8},
                                                   {Bank::c, 8}}) {
    for (std::uint64_t index = 0; index < count; ++index) {
      fields.push_back(oa::field_of(format, bank, index).value());
    }
    CHECK_FALSE(oa::field_of(format, bank, count));
  }

  const bool is_halved = pci_id == kMeteorLake && igt.halves_time();
  std::mt19937 random{pci_id};
  const auto random_record = [&] {
    std::string report(256, '\0');
    for (char& byte : report) byte = static_cast<char>(random() % 3 == 0 ? 0xff : random());
    // An even time loses nothing by being halved.
    if (is_halved) report[4] = static_cast<char>(report[4] & ~1);
    return simulated::oa_record(1, report);
  };
  oa::Summer fastest{format};
  oa::Summer portable{format, Code::portable};
  std::list<std::string> records;
  std::vector<std::uint64_t> expected(fields.size());
  std::vector<std::uint64_t> one_by_one(fields.size());
  for (int pair = 0; pair < 1000; ++pair) {
    // Short chains of neighbours, and then a long one.
    if (pair == 0 || (pair < 300 && random() % 3 == 0)) records.push_back(random_record());
    const std::string& before = records.back();
    const std::string& after = records.emplace_back(random_record());
    auto theirs = igt.accumulate(before.data(), after.data());
    if (is_halved) theirs[0] *= 2;
    fastest.add(&before[8], &after[8]);
    portable.add(&before[8], &after[8]);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      expected[i] += theirs.at(i);
      one_by_one[i] += oa::rise(fields[i], &before[8], &after[8]);
    }
  }
  CHECK(one_by_one == expected);
  const oa::Sums sums = fastest.take();
  CHECK(sums == portable.take());
  for (std::size_t i = 0; i < fields.size(); ++i) CHECK(sums[fields[i]] == expected[i]);
}

TEST_CASE("oa: Xe2's counters pass their wraps at 64 bits and its time at 56") {
  OaUnit unit{};
  unit.reset(oa::Generation::xe2);
  unit.busy_counter = 32;
  unit.instruction_counter = 21;
  unit.time = (std::uint64_t{1} << 56) - 5;
  const std::string before = unit.report(OaUnit::Cause::timer);
  unit.time += 12;
  unit.run(9'000'000'000, 7'000'000'000);
  const std::string after = unit.report(OaUnit::Cause::timer);
  oa::Summer summer{Format::pec64};
  summer.add(before.data(), after.data());
  const oa::Sums sums = summer.take();
  const oa::Chip chip = chip_of(kLunarLake);
  const oa::Metrics metrics{oa::built_in_set(chip.platform), chip, {}};
  const Work work = metrics.work_in({before.data(), after.data(), 12, {}, false});
  CHECK(work[Quantity::cycles] == 7'000'000'000);
  CHECK(work[Quantity::instructions] == 21'000'000'000);
  CHECK(sums[*oa::field_of(Format::pec64, Bank::time)] == 12);
  CHECK(sums[*oa::field_of(Format::pec64, Bank::clock)] == 9'000'000'000);
}

TEST_CASE("oa: where the reads end makes no difference") {
  const auto recording = simulated::generate_oa_recording({});
  const oa::Chip chip = chip_of(kTigerLake);
  const oa::Metrics metrics{oa::built_in_set(chip.platform), chip, {}};
  const std::size_t longest = GENERATE(1, 7, 264, 300, 5000);
  std::map<std::uint32_t, std::uint64_t> busy;
  oa::Decoder decoder{chip.platform};
  const auto take = [&](const oa::Interval& interval) {
    busy[interval.context.value_or(0)] += metrics.work_in(interval)[Quantity::cycles];
  };
  oa::RecordSplitter splitter;
  std::mt19937 random{1};
  const std::string bytes = recording.bytes();
  for (std::size_t at = 0; at < bytes.size();) {
    const std::string piece = bytes.substr(at, 1 + (random() % longest));
    at += piece.size();
    must(splitter.feed(piece, [&](oa::RecordType type, Bytes payload) {
      return decoder.add(type, payload, take);
    }));
    decoder.keep();
  }
  CHECK(splitter.finish());
  CHECK(busy == recording.busy_cycles);
}

TEST_CASE("oa: an interval is that of the context in its earlier report") {
  using Contexts = std::vector<std::int64_t>;
  constexpr std::uint32_t kValid = 1U << 16;
  constexpr std::uint32_t kTimer = 1U << 19;
  constexpr std::uint32_t kSwitch = 1U << 22;
  CHECK(contexts_of(0x0416, {{kValid, 5}}) == Contexts{-1});
  CHECK(contexts_of(0x1616, {{1U << 25, 5}, {kValid, 5}}) == Contexts{5, -1});
  CHECK(contexts_of(
            0x1912,
            {{kValid | kTimer, 5}, {kValid | kTimer, 0}, {kSwitch, 6}, {kValid, 0xffffffff}}) ==
        Contexts{5, 0, -1, -1});
  CHECK(contexts_of(kTigerLake, {{kValid, 0x20}, {kValid, 0x7ff << 5}, {kTimer, 0x40}}) ==
        Contexts{0x20, -1, -1});
  // From DG2 on, timer reports lack the valid bit, and may have no id or a stale one.
  for (const std::uint32_t pci_id : {kMeteorLake, kLunarLake}) {
    CHECK(contexts_of(pci_id, {{kSwitch | kValid, 0x80},
                               {kTimer, 0},
                               {kTimer, 0x80},
                               {kTimer, 0x100},
                               {kSwitch, 0x100},
                               {kTimer, 0x100},
                               {kSwitch | kValid, 0xffff << 7}}) ==
          Contexts{0x80, 0x80, 0x80, 0x100, -1, -1, -1});
  }
}

TEST_CASE("oa: no sampling period lets a counter wrap twice or the ring fill within a poll") {
  for (const std::uint64_t hertz : {12'000'000, 12'500'000, 19'200'000, 38'400'000}) {
    for (const Duration poll : std::vector<Duration>{1ms, 1s, 15s, 5min, 24h}) {
      const auto period = [&](std::uint32_t pci_id) {
        return static_cast<double>(
                   oa::period_ticks(oa::sampling_exponent(chip_of(pci_id, hertz), poll))) /
               static_cast<double>(hertz);
      };
      CHECK(period(0x0416) < 0x1p32 / 40 / 1.3e9 / 2);
      CHECK(period(0x56a5) < 0x1p40 / 512 / 2.4e9 / 2);
      CHECK(period(kLunarLake) > 1e-3);
      if (poll <= 5min) CHECK(seconds_of(poll) / period(kLunarLake) < 29127 / 4.0);
    }
  }
}

TEST_CASE("oa: equations") {
  CHECK(value_of("A 7 READ 0x10 UADD") == 86);
  CHECK(value_of("7 2 UDIV") == 3);
  CHECK(value_of("7 2 FDIV") == 3.5);
  CHECK(value_of("7 2 FDIV 2 UMUL") == 7);
  CHECK(value_of("7 $Half UDIV") == 0);
  CHECK(value_of("7 0 FDIV") == 0);
  CHECK(value_of("2 7 USUB") == 0);
  CHECK(value_of("2 7 FSUB") == -5);
  CHECK(value_of("2 7 UMIN $Half FMAX $Half FMUL $Half FADD") == 1.5);
  CHECK(value_of("1 4 << 1 >> 0xc AND") == 8);
  CHECK(value_of("1 2 ULT 2 2 ULTE && 3 2 UGT && 2 2 UGTE && true &&") == 1);
  CHECK(value_of("2 2 ULT") == 0);
  // An hour of clocks at 2 GHz.
  CHECK(value_of("7200000000000 1000000000 UMUL 3600000000000 UDIV") == 2e9);
  CHECK_FALSE(value_of("$Unknown 1 UADD"));
  CHECK_FALSE(value_of("PERFCNT 0 READ"));
  for (const char* bad : {"", "1 2", "1 UADD", "A READ", "A 1", "READ", "$", "1 2 POW", "-1"}) {
    CHECK_FALSE(oa::Equation::parse(bad));
  }
}

TEST_CASE("oa: bad XML is refused with its line") {
  const auto counter = [](const std::string& name, const std::string& equation) {
    return "<counter symbol_name='" + name + "' equation='" + equation + "'/>\n";
  };
  CHECK(xml_error(counter("X", "$Y") + counter("Y", "1")).empty());
  CHECK_THAT(xml_error("<counter"), has("m.xml:4: "));
  CHECK_THAT(xml_error(counter("X", "1") + counter("Y", "1 UADD")),
             has("m.xml:4: equation: an operator lacks"));
  CHECK_THAT(xml_error(counter("X", "$Y") + counter("Y", "$X")),
             has("m.xml:3: its equation leads into a circle"));
  CHECK_THAT(xml_error(counter("X", "1") + counter("X", "2")), has("m.xml:4: a second counter"));
  CHECK_THAT(xml_error("<counter symbol_name='X'/>"), has("m.xml:3: a counter needs"));
  CHECK_THAT(xml_error("<register_config type='MUX'/>"), has("m.xml:3: type must be"));
  CHECK_THAT(xml_error("<register_config type='OA'>\n<register address='0x1' "
                       "value='0x100000000'/></register_config>"),
             has("m.xml:4: address and value"));
  CHECK_THAT(xml_error("", "oa_format='128B_MPEC8_NOA16'"),
             has("m.xml:2: this set is for the media engine"));
  CHECK_THAT(xml_error(counter("X", std::string(5000, '1'))), has("m.xml:3: equation: is longer"));
  std::string deep;
  for (int level = 0; level < 200'000; ++level) deep += "<a>";
  CHECK_THAT(xml_error(deep), has("m.xml:4: "));
}

TEST_CASE("oa: Intel's basic sets give their counters and registers that the driver allows") {
  if (lacks(fs::exists(reference_data("intel")), kCapturesHint)) return;
  for (const auto& [file, pci_id] : intel_files) {
    for (const char* name : {"RenderBasic", "ComputeBasic"}) {
      INFO(file << " " << name);
      const fs::path path = reference_data("intel/metric_xml") / file;
      const oa::MetricSet set = oa::load_metric_set(path, name).value();
      CHECK(oa::load_metric_set(path, set.guid).value() == set);
      CHECK(set.is_for(chip_of(pci_id).platform));
      CHECK_FALSE(set.is_for(chip_of(0x0416).platform));
      const oa::Metrics metrics{set, chip_of(pci_id), {}};
      const bool is_xe2 = file.starts_with("xe");
      CHECK(metrics.measures().size() == (is_xe2 ? 2 : 1));
      CHECK(metrics.lacks().size() == (is_xe2 ? 1 : 0));
      CHECK(metrics.evaluate({}).size() > 15);
      const oa::Registers registers = metrics.registers().value();
      for (std::size_t kind = 0; kind < registers.size() && !is_xe2; ++kind) {
        for (const oa::Register& each : registers.at(kind)) {
          CHECK(simulated::is_allowed(metrics.chip().platform.generation,
                                      static_cast<oa::RegisterKind>(kind), each.address));
        }
      }
    }
  }
}

TEST_CASE("oa: the built-in registers are a part of Intel's ComputeBasic") {
  if (lacks(Igt::is_installed(), Igt::kHint) ||
      lacks(fs::exists(reference_data("intel")), kCapturesHint)) {
    return;
  }
  const auto check = [](std::uint32_t pci_id, const std::vector<oa::Register>& intels) {
    INFO(pci_id);
    for (const auto& block : oa::built_in_set(oa::platform_of(pci_id).value()).blocks) {
      for (const oa::Register& each : block.registers) CHECK(std::ranges::count(intels, each) > 0);
    }
  };
  for (const std::uint32_t pci_id :
       {0x0416, 0x1616, 0x22b0, 0x1912, 0x5a85, 0x8a52, 0x9a49, 0x46a6, 0x56a5, 0x7d55}) {
    check(pci_id, Igt{pci_id}.registers());
  }
  for (const char* file : {"xe-oa-lnl.xml", "xe-oa-bmg.xml"}) {
    std::vector<oa::Register> intels;
    const auto set =
        oa::load_metric_set(reference_data("intel/metric_xml") / file, "ComputeBasic").value();
    for (const auto& block : set.blocks) {
      intels.insert(intels.end(), block.registers.begin(), block.registers.end());
    }
    check(intel_files.at(file), intels);
  }
}

TEST_CASE("oa: a property is overridden or supplied and one of no use is refused") {
  if (lacks(fs::exists(reference_data("intel")), kCapturesHint)) return;
  oa::Options options{.metric_file = reference_data("intel/metric_xml/i915-oa-sklgt2.xml")};
  const oa::MetricSet set = oa::load_chosen_set(options, "ComputeBasic").value();
  const auto mux_registers = [&](const oa::Properties& overrides) {
    return oa::Metrics{set, chip_of(0x1912), overrides}.registers().value()[0].size();
  };
  CHECK(mux_registers({}) == 79);
  CHECK(mux_registers({{"SkuRevisionId", 1}}) == 76);

  options.properties = {{"EuCoresTotalCont", 1}};
  CHECK_THAT(oa::load_chosen_set(options, "ComputeBasic").error().message,
             has("no use for") && has("EuCoresTotalCount"));
  CHECK_THAT(oa::load_chosen_set(options, "ComputeBsic").error().message,
             has("nearest of its 22 is \"ComputeBasic\""));

  CHECK_THAT((oa::Metrics{set, chip_of(kLunarLake), {}}.lacks().at(0)),
             has("reads a counter that this GPU's reports lack"));

  const auto lunar =
      oa::load_metric_set(reference_data("intel/metric_xml/xe-oa-lnl.xml"), "ComputeBasic").value();
  const oa::Metrics lacking{lunar, chip_of(kLunarLake), {}};
  CHECK_THAT(lacking.lacks().at(0), has("SqidiTotalCount") && has("--collector.oa.property"));
  CHECK(oa::Metrics{lunar, chip_of(kLunarLake), {{"SqidiTotalCount", 2}}}.evaluate({}).size() ==
        lacking.evaluate({}).size() + 1);
}

}  // namespace accelstat::test
