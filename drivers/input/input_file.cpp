#include "input/input_file.hpp"

#include "input/satscan_parameters.hpp"
#include "input/value.hpp"

namespace sheaf::input {

namespace {

bool is_deck(std::string_view name) { return name.ends_with(".inp") || name.ends_with(".inp.gz"); }

}  // namespace

bool is_satscan_name(std::string_view name) { return lowered(name).ends_with(".prm"); }

bool is_input_name(std::string_view name) {
  const std::string lower = lowered(name);
  return is_satscan_name(name) || is_deck(lower) || lower.ends_with(".yaml") ||
         lower.ends_with(".yml");
}

Document load_input_file(const std::filesystem::path& file) {
  if (is_satscan_name(file.string())) return load_satscan_parameters(file);
  if (!is_deck(lowered(file.string()))) return load_document(file);
  Document root = parse_document("problem: fem", file.string());
  root.base = file.parent_path();
  set_in_document(root, "deck.file",
                  {.kind = Document::Kind::scalar,
                   .text = file.filename().string(),
                   .where = file.string(),
                   .base = root.base});
  return root;
}

}  // namespace sheaf::input
