// The tables in docs/, the man page and the chart's keys are made from the code's. To rewrite them:
//   ACCELSTAT_UPDATE_DOCS=1 ./dev test -R docs

#include <fmt/format.h>

#include "daemon/system/settings.hpp"
#include "tests/support/catalog.hpp"
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

bool is_updating() { return std::getenv("ACCELSTAT_UPDATE_DOCS") != nullptr; }

void check_table(const fs::path& file, const std::string& table) {
  const bool is_markdown = file.extension() == ".md";
  const auto comment = [&](const std::string& words) {
    return is_markdown ? "<!-- " + words + " -->\n" : ".\\\" " + words + "\n";
  };
  const std::string opening = comment("tests/docs_test.cpp keeps this table equal to the code's");
  const fs::path path = source_dir() / file;
  std::string text = contents(path);
  REQUIRE_THAT(text, has(opening));
  const std::size_t begin = text.find(opening) + opening.size();
  const std::size_t size = text.find(comment("end"), begin) - begin;
  if (is_updating()) {
    write_file(path, text.replace(begin, size, table));
  } else {
    CHECK(text.substr(begin, size) == table);
  }
}

std::string meaning_of(const OptionRow& setting) {
  return fmt::format("{}{}{}", setting.help, setting.is_repeatable() ? " Repeatable." : "",
                     setting.needs_restart ? " A new value needs a restart." : "");
}

std::string in_roff(std::string_view text) {
  std::string roff;
  for (const char letter : text) roff += letter == '-' ? "\\-" : std::string{letter};
  return roff;
}

}  // namespace

TEST_CASE("docs: metrics.md lists the code's metrics") {
  std::string table = "| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n";
  for (const Metric& metric : catalog()) {
    table += fmt::format("| `{}` | {} | {} | {} |\n", metric.name, name_of(metric.type),
                         fmt::join(words_of(metric.labels), ", "), metric.help);
  }
  check_table("docs/metrics.md", table);
}

TEST_CASE("docs: the chart's settings.txt lists the code's keys") {
  std::string keys;
  for (const OptionRow& setting : schema_of(all_sources()).rows) keys += setting.key() + "\n";
  const fs::path path = source_dir() / "packaging/helm/accelstat/files/settings.txt";
  if (is_updating()) write_file(path, keys);
  CHECK(contents(path) == keys);
}

TEST_CASE("docs: configuration.md lists the code's settings") {
  std::string table = "| Flag | Default | Meaning |\n|---|---|---|\n";
  for (const OptionRow& setting : schema_of(all_sources()).rows) {
    const std::string flag = setting.is_switch()
                                 ? fmt::format("`--{0}`, `--no-{0}`", setting.name)
                                 : fmt::format("`--{}={}`", setting.name, setting.placeholder);
    table +=
        fmt::format("| {} | {} | {} |\n", flag,
                    setting.default_text.empty() ? "" : fmt::format("`{}`", setting.default_text),
                    meaning_of(setting));
  }
  check_table("docs/configuration.md", table);
}

TEST_CASE("docs: the man page lists the code's settings") {
  std::string table;
  for (const OptionRow& setting : schema_of(all_sources()).rows) {
    const std::string flag =
        setting.is_switch()
            ? fmt::format(R"(\fB--{0}\fR, \fB--no-{0}\fR)", setting.name)
            : fmt::format(R"(\fB--{}\fR=\fI{}\fR)", setting.name, setting.placeholder);
    table += in_roff(fmt::format(".TP\n{}\n{}\n", flag, meaning_of(setting)));
    if (!setting.default_text.empty()) table += fmt::format("Default: {}\n", setting.default_text);
  }
  check_table("packaging/accelstat.1", table);
}

}  // namespace accelstat::test
