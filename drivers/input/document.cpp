#include "input/document.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <sstream>

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "input/scalars.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"

namespace sheaf::input {
namespace {

using formats::detail::excerpt;
using formats::detail::no_break_space;

constexpr std::size_t most_bytes = std::size_t{1} << 20;
constexpr std::size_t most_expanded_bytes = 16 * most_bytes;
constexpr int most_nodes = 250000;
constexpr int deepest = 64;

constexpr auto too_deep = "nested deeper than the limit of 64 levels";
constexpr auto pasted_spaces =
    "; replace the no-break spaces, which come from pasting, with spaces";
constexpr auto too_large =
    "with its aliases expanded, the input passes the limit of 250000 values or 16 MiB";

/// The cure, if a line that is not valid YAML, or the one above it, has the wrong kind of space.
std::string blame_spaces(std::string_view text, int faulty) {
  std::array<std::string_view, 2> near;
  for (int number = 0; number <= faulty && !text.empty(); ++number) {
    const std::string_view line = formats::detail::take_line(text);
    const std::string_view code = line.substr(0, line.find('#'));
    if (!formats::detail::trimmed(code).empty()) near = {code, near[0]};
  }
  for (const std::string_view line : near) {
    if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos)
      return "; indent with spaces, not tabs";
    if (line.find(no_break_space) != std::string_view::npos) return pasted_spaces;
  }
  return "";
}

/// Collects yaml-cpp's events in a graph, which takes less time than its own nodes do,
/// and copies that into a tree. Aliases expand there.
class Reader final : YAML::EventHandler {
 public:
  Reader(std::string source, bool has_lines, std::filesystem::path base)
      : source_(std::move(source)), has_lines_(has_lines), base_(std::move(base)) {}

  Document parse(const std::string& text) {
    prepared_ = prepare_yaml(text);
    std::istringstream stream(prepared_.text);
    try {
      for (YAML::Parser parser(stream); parser.HandleNextDocument(*this);) {
      }
    } catch (const YAML::DeepRecursion& error) {
      throw Error(where(error.mark.line), too_deep);
    } catch (const YAML::Exception& error) {
      if (prepared_.fault_line >= 0 && error.mark.line >= prepared_.fault_line) refuse_quote();
      throw Error(where(error.mark.line), "not valid YAML: " + excerpt(error.msg) +
                                              blame_spaces(prepared_.text, error.mark.line));
    }
    if (nodes_.empty()) return {.where = source_, .base = base_};
    values_ = 0;
    return copy(nodes_[0], nodes_[0].line, 0);
  }

 private:
  using Kind = Document::Kind;
  using Mark = YAML::Mark;
  using Text = const std::string&;

  struct Node {
    Kind kind;
    int line;  ///< From 0.
    std::string text;
    std::vector<std::size_t> children;  ///< A map's keys and values take turns.
  };

  [[nodiscard]] std::string where(int line) const {
    return has_lines_ && line >= 0 ? source_ + ":" + std::to_string(line + 1) : source_;
  }

  [[noreturn]] void refuse_quote() const {
    throw Error(where(prepared_.fault_line), prepared_.fault);
  }

  [[noreturn]] void refuse_further_document() const {
    if (nodes_[0].kind == Kind::scalar) {
      throw Error(where(nodes_[0].line), "expected 'key: value', but found " +
                                             excerpt(nodes_[0].text) + "; put # before a title");
    }
    throw Error(where(document_line_),
                "a second YAML document starts here, but an input is one; check the indentation, "
                "and for a stray '---' or comma");
  }

  void attach(std::size_t node, int line) {
    if (open_.empty()) return;
    Node& parent = nodes_[open_.back()];
    parent.children.push_back(node);
    const bool key = parent.kind == Kind::map && parent.children.size() % 2 == 1;
    if (!key && ++values_ > most_nodes) throw Error(where(line), too_large);
  }

  void add(Kind kind, const Mark& mark, YAML::anchor_t anchor, Text text = {}) {
    if (documents_ > 1 && kind == Kind::scalar) refuse_further_document();
    const std::size_t node = nodes_.size();
    nodes_.push_back({kind, mark.line, text, {}});
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    attach(node, mark.line);
    if (kind == Kind::list || kind == Kind::map) open_.push_back(node);
  }

  void OnDocumentStart(const Mark& mark) override {
    document_line_ = mark.line;
    if (++documents_ > 2) refuse_further_document();  // a stray comma starts them without end
  }
  void OnDocumentEnd() override {}
  void OnNull(const Mark& mark, YAML::anchor_t anchor) override { add(Kind::empty, mark, anchor); }
  void OnAlias(const Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw Error(where(mark.line), "the alias stands for nothing");
    attach(found->second, mark.line);
  }
  void OnScalar(const Mark& mark, Text tag, YAML::anchor_t anchor, Text value) override {
    if (mark.line == prepared_.fault_line && tag != "?") refuse_quote();  // "?" marks a plain one
    add(Kind::scalar, mark, anchor, value);
  }
  void OnSequenceStart(const Mark& mark, Text, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    add(Kind::list, mark, anchor);
  }
  void OnSequenceEnd() override { open_.pop_back(); }
  void OnMapStart(const Mark& mark, Text, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    add(Kind::map, mark, anchor);
  }
  void OnMapEnd() override { open_.pop_back(); }

  Document copy(const Node& node, int line, int depth) {
    Document result{.kind = node.kind, .text = node.text, .where = where(line), .base = base_};
    if (depth > deepest) throw Error(result.where, too_deep);
    bytes_ += node.text.size();
    if (++values_ > most_nodes || bytes_ > most_expanded_bytes)
      throw Error(result.where, too_large);
    if (node.kind == Kind::list) {
      for (const std::size_t item : node.children)
        result.children.push_back(copy(nodes_[item], nodes_[item].line, depth + 1));
      return result;
    }
    std::map<std::string_view, int> lines;
    for (std::size_t k = 0; k + 1 < node.children.size(); k += 2) {
      const Node& key = nodes_[node.children[k]];
      if (key.kind != Kind::scalar) throw Error(where(key.line), "a key must be a plain name");
      if (key.text.starts_with(no_break_space) || key.text.find(":\xC2\xA0") != std::string::npos)
        throw Error(where(key.line), excerpt(key.text) + " is not a key" + pasted_spaces);
      bytes_ += key.text.size();
      if (const auto [first, added] = lines.emplace(key.text, key.line + 1); !added) {
        throw Error(where(key.line), "the key " + excerpt(key.text) +
                                         " is repeated; it is first on line " +
                                         std::to_string(first->second));
      }
      result.children.push_back(copy(nodes_[node.children[k + 1]], key.line, depth + 1));
      result.children.back().name = key.text;
    }
    return result;
  }

  std::string source_;
  bool has_lines_;
  std::filesystem::path base_;
  PreparedYaml prepared_;
  std::vector<Node> nodes_;
  std::vector<std::size_t> open_;
  std::map<YAML::anchor_t, std::size_t> anchors_;
  int documents_ = 0;
  int document_line_ = 0;
  int values_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

const Document* Document::find(const std::string& key) const {
  const auto found = std::find_if(children.begin(), children.end(),
                                  [&](const Document& child) { return child.name == key; });
  return found == children.end() ? nullptr : &*found;
}

Document load_document(const std::filesystem::path& file) {
  std::optional<std::string> text = formats::detail::FileReader(file).read_all(most_bytes);
  if (!text) throw Error(file.string(), "larger than the limit of 1 MiB for a YAML input");
  if (text->find('\n') == std::string::npos) std::ranges::replace(*text, '\r', '\n');
  return Reader(file.string(), true, file.parent_path()).parse(*text);
}

Document parse_document(const std::string& text, const std::string& where) {
  return Reader(where, false, {}).parse(text);
}

std::pair<std::string, Document> parse_setting(const std::string& flag) {
  const std::string where = "--set " + flag;
  const std::size_t equals = flag.find('=');
  if (equals == std::string::npos) throw Error(where, "expected key.path=value");
  return {flag.substr(0, equals), parse_document(flag.substr(equals + 1), where)};
}

void set_in_document(Document& root, const std::string& path, Document value) {
  if (std::count(path.begin(), path.end(), '.') > deepest) throw Error(value.where, too_deep);
  Document* node = &root;
  std::istringstream names(path + ".");
  for (std::string name; std::getline(names, name, '.');) {
    if (node->kind == Document::Kind::list) {
      const auto index = formats::detail::to_integer(name);
      if (!index || *index < 0 || *index >= std::ssize(node->children)) {
        throw Error(value.where, excerpt(name) + " is not a position, from 0, in a list of " +
                                     std::to_string(node->children.size()));
      }
      node = &node->children[*index];
      continue;
    }
    // `true` stands for a section with its defaults; any other value would be lost.
    if (node->kind == Document::Kind::scalar && formats::detail::lowered(node->text) != "true") {
      throw Error(value.where, excerpt(node->name) + " is " + excerpt(node->text) +
                                   ", so it has no key " + excerpt(name) +
                                   "; set the whole of it, as {key: value, ...}");
    }
    node->kind = Document::Kind::map;
    const Document* child = node->find(name);
    node = child != nullptr ? &node->children[child - node->children.data()]
                            : &node->children.emplace_back(
                                  Document{.name = name, .where = value.where, .base = node->base});
  }
  value.name = node->name;
  // A section's base serves only its default paths, which belong to the input.
  if (value.kind == Document::Kind::map) value.base = node->base;
  *node = std::move(value);
}

}  // namespace sheaf::input
