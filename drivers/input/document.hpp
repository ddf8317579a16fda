#pragma once

#include <any>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace sheaf::input {

/// A fault in what the user wrote. Says "where: cause".
class Error : public std::runtime_error {
 public:
  Error(const std::string& where, const std::string& cause)
      : std::runtime_error(where + ": " + cause) {}
};

/// The fault is that the problem cannot fit.
class TooLarge : public Error {
 public:
  explicit TooLarge(const Error& error) : Error(error) {}
};

/// YAML as it was written, before any type is given to it.
struct Document {
  enum class Kind { empty, scalar, list, map };

  Kind kind = Kind::empty;
  std::string name;  ///< Its key in the parent.
  std::string text;
  std::string where;           ///< "file:line", or the flag that set it.
  std::filesystem::path base;  ///< What a relative path in `text` starts from.
  std::vector<Document> children;
  /// From a caller, in place of the file or the expression that `text` would be.
  std::shared_ptr<const std::any> object;

  [[nodiscard]] const Document* find(const std::string& key) const;
};

Document load_document(const std::filesystem::path& file);

/// Parses text that comes from no file.
Document parse_document(const std::string& text, const std::string& where);

/// The dotted key and the value of a --set flag.
std::pair<std::string, Document> parse_setting(const std::string& flag);

/// Puts `value` at a dotted path such as solver.tolerance or boundary.0.group.
void set_in_document(Document& root, const std::string& path, Document value);

}  // namespace sheaf::input
