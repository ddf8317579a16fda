#include "input/input_file.hpp"

#include "input/satscan_parameters.hpp"
#include "input/value.hpp"

namespace sheaf::input {

Document load_input_file(const std::filesystem::path& file) {
  const std::string name = lowered(file.string());
  if (name.ends_with(".prm")) return load_satscan_parameters(file);
  if (!name.ends_with(".inp") && !name.ends_with(".inp.gz")) return load_document(file);
  Document root = parse_document("problem: fem", file.string());
  root.where = file.string();
  set_in_document(root, "deck.file",
                  {.kind = Document::Kind::scalar,
                   .text = file.filename().string(),
                   .where = file.string(),
                   .base = file.parent_path()});
  return root;
}

}  // namespace sheaf::input
