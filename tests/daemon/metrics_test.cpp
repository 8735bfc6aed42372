#include "daemon/export/families.hpp"
#include "daemon/export/totals_text.hpp"
#include "daemon/http/gzip.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {

TEST_CASE("metrics: the ledger's text means what prometheus-cpp's does") {
  const std::string name =
      GENERATE("plain", "q\"uote", "back\\slash\\n", "new\nline", "поток\xD0", ") (\t,}");
  const std::array measures{Measure{Quantity::cycles, Method::exact},
                            Measure{Quantity::busy_seconds, Method::exact}};
  Work work;
  work[Quantity::cycles] = 1ULL << 52U;
  work[Quantity::busy_seconds] = 51'000'500'000;
  const Workload workload{.pod_namespace = "team", .pod = name, .pod_uid = "uid"};
  Recording recording;
  recording.sink.meter({"dpa", measures}).add({Task{1, name}, Task{2, name}, &workload}, work);
  const DeviceView view{
      std::make_shared<DeviceSnapshot>(DeviceSnapshot{{"gpu"}, {}, recording.ledger.snapshot()})};
  std::string text;
  metrics::append_totals(text, {&view, 1});

  metrics::Families families;
  for (const auto& [quantity, value] :
       {std::pair{Quantity::cycles, 0x1p52}, {Quantity::busy_seconds, 51.0005}}) {
    const Quantity measured = quantity;
    const bool has_partition = quantity == Quantity::busy_seconds;
    families.add(metric_of(Level::device, quantity), {"gpu", "dpa"}, value);
    const auto add = [&](Level level, std::vector<std::string> labels, double amount) {
      if (has_partition) labels.insert(labels.begin(), "");
      labels.insert(labels.begin(), "dpa");
      families.add(metric_of(level, measured), Target{"gpu", ""}, Sample{labels, amount});
    };
    add(Level::workload, {"team", name}, value);
    add(Level::process, {"1", name}, value);
    add(Level::thread, {"1", name, "2", name}, value);
  }
  families.add(metrics::kProcessInfo, {"gpu", "1", name, "team", name, "", "", "", "uid"}, 1);

  const Scrape ours{text};
  const Scrape theirs{families.text()};
  CHECK(ours.metrics == theirs.metrics);
  CHECK(ours.types == theirs.types);
  CHECK(ours.helps == theirs.helps);
}

TEST_CASE("metrics: totals are written with all their digits") {
  const auto text = [](Quantity quantity, std::uint64_t value) {
    std::string out;
    metrics::append_value(out, quantity, value);
    return out;
  };
  CHECK(text(Quantity::cycles, UINT64_MAX) == "18446744073709551615");
  CHECK(text(Quantity::busy_seconds, 0) == "0");
  CHECK(text(Quantity::busy_seconds, 1) == "0.000000001");
  CHECK(text(Quantity::busy_seconds, 20'000'000'000) == "20");
  CHECK(text(Quantity::busy_seconds, 1'084'214'850) == "1.08421485");
}

TEST_CASE("metrics: a label's value reads back whatever it holds") {
  const std::string hostile = "x\",b=\"\\n\n\\";
  const LabelSet labels = LabelSet{}.add("a", hostile).add("empty", "").add("b", "2");
  CHECK(labels.value("a") == hostile);
  CHECK(labels.value("b") == "2");
  CHECK(labels.value("empty").empty());
}

TEST_CASE("metrics: gzip is used only where it is accepted") {
  for (const char* header : {"gzip", "deflate, GZip ;q=0.5", "*", "br,gzip,zstd"}) {
    CHECK(http::accepts_gzip(header));
  }
  for (const char* header : {"", "identity", "gzip;q=0", "gzip; q=0.000, *", "nogzip", "*;q=0"}) {
    CHECK_FALSE(http::accepts_gzip(header));
  }
}

}  // namespace accelstat::test
