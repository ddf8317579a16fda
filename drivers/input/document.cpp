#include "input/document.hpp"

#include <algorithm>
#include <map>
#include <sstream>

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"

namespace sheaf::input {
namespace {

using formats::detail::excerpt;

constexpr std::size_t most_bytes = std::size_t{1} << 20;
constexpr std::size_t most_expanded_bytes = 16 * most_bytes;
constexpr int most_nodes = 250000;
constexpr int deepest = 64;

/// Copies yaml-cpp's graph into a tree. Aliases expand here, so this is where the limits apply.
struct Copier {
  std::string source;
  bool has_lines;
  std::filesystem::path base;
  int nodes = 0;
  std::size_t bytes = 0;

  [[nodiscard]] std::string where(const YAML::Mark& mark) const {
    return has_lines && mark.line >= 0 ? source + ":" + std::to_string(mark.line + 1) : source;
  }

  Document copy(const YAML::Node& node, const YAML::Mark& mark, int depth) {
    Document result{.where = where(mark), .base = base};
    if (depth > deepest) throw Error(result.where, "nested deeper than the limit of 64 levels");
    if (++nodes > most_nodes || bytes > most_expanded_bytes) {
      throw Error(
          result.where,
          "with its aliases expanded, the input passes the limit of 250000 values or 16 MiB");
    }
    if (node.IsScalar()) {
      result.kind = Document::Kind::scalar;
      result.text = node.Scalar();
      bytes += result.text.size();
    } else if (node.IsSequence()) {
      result.kind = Document::Kind::list;
      for (const YAML::Node& item : node)
        result.children.push_back(copy(item, item.Mark(), depth + 1));
    } else if (node.IsMap()) {
      result.kind = Document::Kind::map;
      std::map<std::string, int> lines;
      for (const auto& pair : node) {
        const YAML::Mark at = pair.first.Mark();
        if (!pair.first.IsScalar()) throw Error(where(at), "a key must be a plain name");
        const std::string& name = pair.first.Scalar();
        bytes += name.size();
        if (const auto [first, added] = lines.emplace(name, at.line + 1); !added) {
          throw Error(where(at), "the key " + excerpt(name) + " is repeated; it is first on line " +
                                     std::to_string(first->second));
        }
        result.children.push_back(copy(pair.second, at, depth + 1));
        result.children.back().name = name;
      }
    }
    return result;
  }

  Document parse(const std::string& text) {
    try {
      refuse_further_documents(text);
      const YAML::Node root = YAML::Load(text);
      return copy(root, root.Mark(), 0);
    } catch (const YAML::DeepRecursion& error) {
      throw Error(where(error.mark), "nested deeper than the limit of 64 levels");
    } catch (const YAML::Exception& error) {
      const bool tabs = text.find("\n\t") != std::string::npos;
      throw Error(where(error.mark), "not valid YAML: " + excerpt(error.msg) +
                                         (tabs ? "; indent with spaces, not tabs" : ""));
    }
  }

  /// Load ignores what follows the first document, and LoadAll loops forever on a stray comma.
  void refuse_further_documents(const std::string& text) const {
    struct Starts final : YAML::EventHandler {
      YAML::Mark last;
      bool content = false;
      void OnDocumentStart(const YAML::Mark& mark) override { last = mark, content = false; }
      void OnDocumentEnd() override {}
      void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
      void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
      void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t,
                    const std::string&) override {
        content = true;
      }
      void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                           YAML::EmitterStyle::value) override {}
      void OnSequenceEnd() override {}
      void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                      YAML::EmitterStyle::value) override {}
      void OnMapEnd() override {}
    } starts;
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (int count = 1; parser.HandleNextDocument(starts); ++count) {
      if (count > 2 || (count == 2 && starts.content)) {
        throw Error(where(starts.last),
                    "a second YAML document starts here, but an input is one; check the "
                    "indentation, and for a stray '---' or comma");
      }
    }
  }
};

}  // namespace

const Document* Document::find(const std::string& key) const {
  const auto found = std::find_if(children.begin(), children.end(),
                                  [&](const Document& child) { return child.name == key; });
  return found == children.end() ? nullptr : &*found;
}

Document load_document(const std::filesystem::path& file) {
  std::string text(most_bytes + 1, '\0');
  text.resize(formats::detail::FileReader(file).read(text));
  if (text.size() > most_bytes) {
    throw Error(file.string(), "larger than the limit of 1 MiB for a YAML input");
  }
  return Copier{file.string(), true, file.parent_path()}.parse(text);
}

Document parse_document(const std::string& text, const std::string& where) {
  return Copier{where, false, {}}.parse(text);
}

void set_in_document(Document& root, const std::string& path, Document value) {
  if (std::count(path.begin(), path.end(), '.') > deepest) {
    throw Error(value.where, "nested deeper than the limit of 64 levels");
  }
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
    node->kind = Document::Kind::map;
    const Document* child = node->find(name);
    node = child != nullptr
               ? &node->children[child - node->children.data()]
               : &node->children.emplace_back(Document{.name = name, .where = value.where});
  }
  value.name = node->name;
  *node = std::move(value);
}

}  // namespace sheaf::input
