// fuzz --list
// fuzz --target=NAME [--seeds=FOLDER] [LIBFUZZER-ARGUMENT...]

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "tests/fuzz/fuzz.hpp"

namespace accelstat::fuzz {
namespace {

Target chosen;  // NOLINT(*-avoid-non-const-global-variables): libFuzzer passes no pointer

void choose(std::span<char*> arguments) {
  std::vector<Target> targets;
  for (const auto some : {device_targets, intel_targets, probe_targets, text_targets})
    std::ranges::copy(some(), std::back_inserter(targets));
  for (const std::string_view argument : arguments) {
    const std::string_view value = argument.substr(argument.find('=') + 1);
    for (const Target& target : targets) {
      if (argument == "--list") fmt::print("{}\n", target.name);
      if (argument.starts_with("--target=") && value == target.name) chosen = target;
    }
    if (argument == "--list") std::exit(0);  // NOLINT(concurrency-mt-unsafe)
    if (!argument.starts_with("--seeds=") || chosen.seeds == nullptr) continue;
    std::size_t number = 0;
    for (const std::string& seed : chosen.seeds())
      test::write_file(fmt::format("{}/seed-{}", value, ++number), seed);
  }
  if (chosen.run != nullptr) return;
  fmt::print(stderr, "give --target=NAME, with a name from --list\n");
  std::exit(2);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

const test::fs::path& scratch() {
  static const test::TempDir folder;
  return folder.path();
}

test::fs::path put(const std::string& name, std::string_view bytes) {
  test::write_file(scratch() / name, bytes);
  return scratch() / name;
}

}  // namespace accelstat::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  accelstat::fuzz::choose({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  accelstat::fuzz::chosen.run({bytes, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)

/// libtraceevent leaks a few bytes for some declarations that no kernel writes.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:libtraceevent.so"; }
