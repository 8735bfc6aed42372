#include "common/base/text.hpp"

#include <nlohmann/json.hpp>

#include "tests/support/property.hpp"

namespace accelstat::test {

TEST_CASE("text: invalid UTF-8 is repaired and valid UTF-8 is kept") {
  CHECK(valid_utf8("поток 日本 🙂") == "поток 日本 🙂");
  CHECK(valid_utf8("пот\xD0") == "пот�");           // cut inside a character
  CHECK(valid_utf8("\xE6\x97z") == "��z");          // what follows a cut is kept
  CHECK(valid_utf8("\xC0\xAF") == "��");            // overlong
  CHECK(valid_utf8("\xED\xA0\x80") == "���");       // a surrogate
  CHECK(valid_utf8("\xF4\x90\x80\x80") == "����");  // past U+10FFFF
}

TEST_CASE("text: nothing printable can drive a terminal") {
  CHECK(printable("a\x1B[2Jb\n") == R"(a\u001b[2Jb\n)");
  CHECK(printable("\xC2\x9B") == R"(\u009b)");
  CHECK(printable(std::string{'\xE2', '\x80', '\xAE'}) == R"(\u202e)");
}

TEST_CASE("text: any bytes in quotes are a JSON string of the repaired text") {
  check_property([](const std::string& bytes) {
    RC_ASSERT(nlohmann::json::parse(in_quotes(bytes)).get<std::string>() == valid_utf8(bytes));
  });
}

TEST_CASE("text: only whole decimal numbers parse") {
  CHECK(parse_decimal("18446744073709551615") == UINT64_MAX);
  for (const char* text : {"", "-1", "+1", "1 ", "0x1", "1.0", "18446744073709551616"}) {
    CHECK_FALSE(parse_decimal(text));
  }
}

}  // namespace accelstat::test
