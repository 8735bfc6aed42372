#include <openssl/evp.h>

#include <array>

#include "collectors/amd/sqtt/decoder.hpp"
#include "collectors/simulated/sqtt_trace.hpp"
#include "tests/bench/bench.hpp"
#include "tests/support/files.hpp"

namespace accelstat::bench {
namespace {

constexpr double kGfx9Target = 0.5;
constexpr double kGfx12Target = 1.4;

std::string largest_trace(const std::string& capture) {
  std::string largest;
  for (const auto& entry : test::fs::directory_iterator{test::sqtt_captures() / capture}) {
    if (entry.path().extension() == ".att" && entry.file_size() > largest.size()) {
      largest = test::contents(entry.path());
    }
  }
  return largest;
}

void measure(const std::string& name, const std::string& bytes, double target) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  const Race best = race(
      40, [&] { sqtt::decode(bytes).value(); },
      [&] { EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_md5(), nullptr); });
  const double megabytes = static_cast<double>(bytes.size()) / 1e6;
  const double ratio = best.ours / best.baseline;
  fmt::print("{:<26}{:>6.2f}{:>13.0f}{:>10.0f}{:>7.2f}{:>8.1f}  {}\n", name, megabytes,
             megabytes / best.ours, megabytes / best.baseline, ratio, target,
             verdict(ratio <= target));
}

}  // namespace

void sqtt_decoding() {
  fmt::print("SQTT decoding: CPU time as a multiple of MD5's on the same bytes\n");
  fmt::print("{:<26}{:>6}{:>13}{:>10}{:>7}{:>8}\n", "capture", "MB", "decode MB/s", "MD5 MB/s",
             "ratio", "target");
  if (!test::fs::exists(test::sqtt_captures())) {
    measure("generated gfx9", simulated::generate_trace({9, 1600, 800}).bytes, kGfx9Target);
    measure("generated gfx12", simulated::generate_trace({12, 6400, 2000}).bytes, kGfx12Target);
    fmt::print("The targets are meant for real captures, which need {}.\n", test::kCapturesHint);
    return;
  }
  for (const char* capture :
       {"gfx942_v2_mla_large", "gfx950_v3_hk_dispatch5", "gfx950_v3_triton_gemm_a"}) {
    measure(capture, largest_trace(capture), kGfx9Target);
  }
  measure("gfx12_tg_gemm_large", largest_trace("gfx12_tg_gemm_large"), kGfx12Target);
}

}  // namespace accelstat::bench
