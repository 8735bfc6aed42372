// The tables in docs/ are made from the code's. To rewrite them:
//   ACCELSTAT_UPDATE_DOCS=1 ./dev test -R docs

#include <fmt/format.h>

#include "config/table.hpp"
#include "daemon/metrics/catalog.hpp"
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

void check_table(const std::string& page, const std::string& table) {
  const std::string opening = "<!-- tests/docs_test.cpp keeps this table equal to the code's -->\n";
  const fs::path path = source_dir() / "docs" / page;
  std::string text = contents(path);
  REQUIRE_THAT(text, has(opening));
  const std::size_t begin = text.find(opening) + opening.size();
  const std::size_t size = text.find("<!-- end -->", begin) - begin;
  if (std::getenv("ACCELSTAT_UPDATE_DOCS") != nullptr) {
    write_file(path, text.replace(begin, size, table));
  } else {
    CHECK(text.substr(begin, size) == table);
  }
}

}  // namespace

TEST_CASE("docs: metrics.md lists the code's metrics") {
  std::string table = "| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n";
  for (const metrics::Metric& metric : metrics::catalog()) {
    table += fmt::format("| `{}` | {} | {} | {} |\n", metric.name, name_of(metric.type),
                         fmt::join(metric.labels, ", "), metric.help);
  }
  check_table("metrics.md", table);
}

TEST_CASE("docs: settings.md lists the code's settings") {
  std::string table = "| Flag | Default | Meaning |\n|---|---|---|\n";
  for (const config::Setting& setting : config::table()) {
    const std::string flag = setting.is_switch()
                                 ? fmt::format("`--{0}`, `--no-{0}`", setting.name)
                                 : fmt::format("`--{}={}`", setting.name, setting.placeholder);
    table +=
        fmt::format("| {} | {} | {}{}{} |\n", flag,
                    setting.default_text.empty() ? "" : fmt::format("`{}`", setting.default_text),
                    setting.help, setting.is_repeatable() ? " Repeatable." : "",
                    setting.needs_restart ? " A change needs a restart." : "");
  }
  check_table("settings.md", table);
}

}  // namespace accelstat::test
