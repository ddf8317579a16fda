#include "run/outputs.hpp"

#include <cerrno>
#include <cstdlib>
#include <regex>
#include <set>
#include <system_error>

#include "sheaf/formats/detail/file_writer.hpp"
#include "sheaf/kernels/detail/collectives.hpp"

namespace sheaf::run {

namespace fs = std::filesystem;

Outputs::Outputs(const fs::path& directory, const Communicator& ranks) : directory_(directory) {
  std::error_code error;
  for (fs::path p = directory; p.has_relative_path() && !fs::exists(p, error);
       p = p.parent_path()) {
    created_.push_back(p);
  }
  // No rank may look for the folders after the first has made them.
  detail::barrier(ranks);
  std::string name = directory / ".sheaf-XXXXXX";
  if (ranks.rank() == 0) {
    fs::create_directories(directory, error);
    if (!error && mkdtemp(name.data()) == nullptr) error = {errno, std::generic_category()};
    if (error)
      throw std::system_error(error, "cannot write to the output folder " + directory.string());
  }
  detail::broadcast(ranks, name);
  staging_ = name;
}

Outputs::~Outputs() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
  for (const fs::path& folder : created_) fs::remove(folder, ignored);  // only if it is empty
}

fs::path Outputs::stage(const std::string& name) { return staging_ / names_.emplace_back(name); }

void Outputs::write(const std::string& name, std::string_view text) {
  formats::detail::FileWriter file(stage(name));
  file.write(text);
  file.close();
}

fs::path Outputs::publish(bool failed) {
  fs::path target = failed ? directory_ / "failed" : directory_;
  fs::create_directories(target);
  std::set<std::string> stale;
  const std::regex pattern(superseded_);
  for (const fs::directory_entry& entry : fs::directory_iterator(target)) {
    if (const std::string name = entry.path().filename(); std::regex_match(name, pattern))
      stale.insert(name);
  }
  for (const std::string& name : names_) {
    fs::rename(staging_ / name, target / name);
    stale.erase(name);
  }
  for (const std::string& name : stale) fs::remove(target / name);
  return target;
}

}  // namespace sheaf::run
