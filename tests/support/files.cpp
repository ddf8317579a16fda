#include "support/files.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace sheaf::test {

Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "sheaf-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path Folder::write(const std::string& name, const std::string& content) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::filesystem::remove(path_ / name);  // truncating makes some file systems flush
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

std::filesystem::path reference_file(const std::string& name) {
  const char* root = std::getenv("SHEAF_REFERENCE_DATA");
  return root == nullptr || *root == 0 ? "" : std::filesystem::absolute(root) / name;
}

}  // namespace sheaf::test
