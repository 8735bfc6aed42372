#include "config/yaml.hpp"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>

#include <optional>
#include <sstream>

#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::config {
namespace {

constexpr std::size_t kLargestFile = std::size_t{256} * 1024;

/// Finds the first content after the first document, which YAML::Load would silently drop.
/// YAML::LoadAll cannot do this: in yaml-cpp 0.7 it never returns from a stray comma.
class ExtraContent final : public YAML::EventHandler {
 public:
  /// Its line, if there is any.
  static std::optional<int> find(const std::string& text) {
    constexpr int kMostDocuments = 100;
    std::istringstream stream{text};
    YAML::Parser parser{stream};
    ExtraContent finder;
    while (!finder.line_ && parser.HandleNextDocument(finder)) {
      if (finder.documents_ == kMostDocuments) return finder.document_line_;
    }
    return finder.line_;
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    ++documents_;
    document_line_ = mark.line + 1;
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    if (documents_ > 1 && !line_) line_ = mark.line + 1;
  }

  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {}
  void OnMapEnd() override {}

 private:
  int documents_ = 0;
  int document_line_ = 0;
  std::optional<int> line_;
};

/// yaml-cpp takes such lines for one, and so all that follows a comment for a part of it.
bool has_lone_return(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return false;  // UTF-16, which it decodes
  while (!text.empty()) {
    if (trim(take_until(text, '\n')).find('\r') != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace

Result<YAML::Node> read_yaml(const std::filesystem::path& path) {
  const auto text = read_file(path, kLargestFile);
  if (!text) return Failure{text.error()};
  if (has_lone_return(*text)) {
    return fail(Reason::corrupt, "{}: its lines end in CR alone; save it with LF or CRLF line ends",
                path.native());
  }
  try {
    if (const auto line = ExtraContent::find(*text)) {
      return fail(Reason::corrupt, "{}:{}: a second YAML document begins; keep all settings in one",
                  path.native(), *line);
    }
    return YAML::Load(*text);
  } catch (const YAML::DeepRecursion& error) {
    return fail(Reason::corrupt, "{}:{}: is nested {} levels deep, deeper than any setting",
                path.native(), error.mark.line + 1, error.depth());
  } catch (const YAML::Exception& error) {
    const bool has_tabs = text->find("\n\t") != std::string::npos;
    return fail(Reason::corrupt, "{}:{}: not valid YAML: {}{}", path.native(), error.mark.line + 1,
                error.msg, has_tabs ? " (indent with spaces, not tabs)" : "");
  }
}

}  // namespace accelstat::config
