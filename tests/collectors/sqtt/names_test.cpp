#include "collectors/amd/sqtt/kernel_trace.hpp"
#include "collectors/amd/sqtt/trace_name.hpp"
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

using sqtt::parse_trace_name;

Result<sqtt::KernelTrace> read_csv(const std::string& text) {
  const TempDir folder;
  write_file(folder / "kernel_trace.csv", text);
  return sqtt::KernelTrace::read(File::open(folder / "kernel_trace.csv", Links::refuse).value(),
                                 [](std::size_t) { return true; });
}

}  // namespace

TEST_CASE("trace names: rocprofv3's give the process and the dispatch and the kernel trace") {
  const auto name = parse_trace_name("out/node1/382_26423_shader_engine_3_15.att");
  CHECK(name.pid == 382);
  CHECK(name.engine == 3);
  CHECK(name.dispatch_id == 15);
  CHECK(name.kernel_trace == "out/node1/382_kernel_trace.csv");
  CHECK(parse_trace_name("my_run_26423_shader_engine_0_1.att").kernel_trace ==
        "my_run_kernel_trace.csv");
}

TEST_CASE("trace names: no process is guessed") {
  for (const char* name : {"run_26423_shader_engine_0_1.att", "run_2_26423_shader_engine_0_1.att",
                           "26423_shader_engine_0_1.att", "007_26423_shader_engine_0_1.att",
                           "20260101_26423_shader_engine_0_1.att", "382_se0.att", "382.att", ".att",
                           "99999999999999999999999_1_shader_engine_0_1.att"}) {
    INFO(name);
    CHECK_FALSE(parse_trace_name(name).pid);
  }
}

TEST_CASE("trace names: files are one dispatch only if they differ in the engine alone") {
  const auto same = [](const char* one, const char* other) {
    return parse_trace_name(one).dispatch == parse_trace_name(other).dispatch;
  };
  CHECK(same("a/1_2_shader_engine_0_5.att", "a/1_2_shader_engine_31_5.att"));
  CHECK(same("a/kernel_v0_se0.att", "a/kernel_v0_se12.att"));
  CHECK_FALSE(same("a/1_2_shader_engine_0_5.att", "a/1_2_shader_engine_0_6.att"));
  CHECK_FALSE(same("a/1_2_shader_engine_0_5.att", "a/1_3_shader_engine_0_5.att"));

  CHECK_FALSE(same("a/kernel_v0_se0.att", "a/kernel_v1_se1.att"));
  CHECK_FALSE(same("a/base1.att", "a/base2.att"));
}

TEST_CASE("kernel trace: threads are read from files as ROCm and people save them") {
  const std::string text = GENERATE(
      "\"Kind\",\"Thread_Id\",\"Dispatch_Id\",\"Kernel_Name\"\n"
      "\"KERNEL_DISPATCH\",70,1,\"f(float*, int)\"\n\"KERNEL_DISPATCH\",70,2,\"g\"\n"
      "\"KERNEL_DISPATCH\",71,4,\"h\"\n",
      "Kernel_Name,Dispatch_Id,Thread_Id\n\"a \"\"b\"\", c\\\",4,71\nx,2,70\ny,1,70",
      "\xEF\xBB\xBF"
      "Dispatch_Id,Thread_Id\r\n1,70\r\n\r\n2,70\r\n4,71\r\n,\r\n",
      "dispatch_id; thread_id;Name\n1; 70;f(a, b)\n\"2\";\"70\";g\n4;71;h\n",
      "Thread_Id,Dispatch_Id,Name\n70,1,f\n70,2,g\n71,4,h\n99,3");  // still being written
  INFO(text);
  const auto trace = read_csv(text).value();
  CHECK(trace.thread_of(1) == 70);
  CHECK(trace.thread_of(2) == 70);
  CHECK(trace.thread_of(4) == 71);
  for (const int unknown : {0, 3, 5}) CHECK_FALSE(trace.thread_of(unknown));
}

TEST_CASE("kernel trace: one thread may have many ids that are not consecutive") {
  std::string text = "Dispatch_Id,Thread_Id\r";
  for (int row = 1; row <= 520'000; ++row) text += fmt::format("{},7\r", row * 2);
  const auto trace = read_csv(text).value();
  CHECK(trace.thread_of(1'040'000) == 7);
  CHECK_FALSE(trace.thread_of(3));
}

TEST_CASE("kernel trace: a bad file is refused with its line") {
  const auto refusal = [](const std::string& text) { return read_csv(text).error().message; };
  CHECK_THAT(refusal("Kind,Kernel_Id\nx,1\n"), has("kernel_trace.csv:1: expected a header"));
  CHECK_THAT(refusal("Dispatch_Id,Thread_Id\n1,70\n2,7e1\n"), has(":3: Thread_Id is \"7e1\""));
  CHECK_THAT(refusal("Dispatch_Id,Thread_Id\n1,70,5\n"), has(":2: 3 fields"));
  CHECK_THAT(refusal(std::string(2'000'000, 'x')), has(":1: the line is longer"));
}

}  // namespace accelstat::test
