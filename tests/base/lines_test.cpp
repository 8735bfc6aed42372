#include "common/base/lines.hpp"

#include "common/base/json_depth.hpp"
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

/// Each line with a bar after it, or the error.
std::string lines_in(std::string_view bytes) {
  const TempDir folder;
  write_file(folder / "saved", bytes);
  std::string lines;
  const auto read = for_each_line(File::open(folder / "saved", Links::refuse).value(),
                                  File::to_the_end, [&](const Line& line) {
                                    lines.append(line.text).append(line.has_end ? "|" : "");
                                    return Result<void>{};
                                  });
  return read ? lines : read.error().message;
}

}  // namespace

TEST_CASE("lines: every line end gives the same lines") {
  for (const char* bytes : {"a\n\nb\nc", "a\r\n\r\nb\r\nc", "a\r\rb\rc",
                            "\xEF\xBB\xBF"
                            "a\n\r\nb\rc"})
    CHECK(lines_in(bytes) == "a||b|c");
  CHECK(lines_in("a\r") == "a|");
  CHECK(lines_in("").empty());
  const std::string longest(kLongestLine, 'x');
  CHECK(lines_in(longest + "\r\n").size() == kLongestLine + 1);
}

TEST_CASE("lines: what is no UTF-8 text is refused with its cause") {
  CHECK_THAT(lines_in({"\xFF\xFE"
                       "a\0\n\0",
                       6}),
             has("saved:1: holds a zero byte, as UTF-16"));
  CHECK_THAT(lines_in("a\n" + std::string(kLongestLine + 1, 'x')), has(":2: the line is longer"));
}

TEST_CASE("json depth: brackets in strings do not count") {
  CHECK(json_depth(R"({"a": [{"b": "\"[[["}], "c": "\\", "d": []})") == 3);
}

}  // namespace accelstat::test
