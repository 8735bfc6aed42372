#include "common/base/lines.hpp"

#include <boost/iostreams/filter/newline.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <vector>

#include "common/base/text.hpp"

namespace accelstat {
namespace {

namespace streams = boost::iostreams;

/// A file's bytes, for a stream. An error ends them, and is left in `outcome`.
struct FileSource : streams::source {
  std::streamsize read(char* place, std::streamsize most) {
    const auto piece = file->read(offset, {place, static_cast<std::size_t>(most)});
    if (!piece) {
      *outcome = Failure{piece.error()};
    } else if (!(*progress)(piece->size())) {
      *outcome = fail(Reason::busy, "{}: not read to its end", file->path().native());
    }
    if (!*outcome || piece->empty()) return -1;
    offset += piece->size();
    return std::ssize(*piece);
  }

  const File* file;
  const File::Progress* progress;
  Result<void>* outcome;
  std::uint64_t offset = 0;
};

Result<void> check(const Line& line, bool is_cut) {
  if (line.text.find('\0') != std::string_view::npos) {
    return fail(Reason::corrupt,
                "holds a zero byte, as UTF-16 and binary files do; save it as UTF-8 text");
  }
  if (is_cut) return fail(Reason::corrupt, "the line is longer than 1 MiB");
  return {};
}

}  // namespace

Result<void> for_each_line(const File& file, const File::Progress& progress,
                           const std::function<Result<void>(const Line&)>& take) {
  Result<void> outcome;
  streams::filtering_istream stream;
  stream.push(streams::newline_filter{streams::newline::posix}, 65536);
  stream.push(FileSource{{}, &file, &progress, &outcome}, 65536);
  std::vector<char> buffer(std::min<std::uint64_t>(file.stamp().size + 4096, kLongestLine) + 1);
  for (std::size_t number = 1;; ++number) {
    const bool has_end = stream.getline(buffer.data(), std::ssize(buffer)).good();
    if (!outcome || stream.gcount() == 0) return outcome;
    const std::string_view text{buffer.data(),
                                static_cast<std::size_t>(stream.gcount() - (has_end ? 1 : 0))};
    const Line line{number == 1 ? without_mark(text) : text, number, has_end};
    const auto taken = check(line, stream.fail()).and_then([&] { return take(line); });
    if (!taken) return fail_at(fmt::format("{}:{}", file.path().native(), number), taken.error());
  }
}

}  // namespace accelstat
