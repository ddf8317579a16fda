#include "run/outputs.hpp"

#include <fstream>
#include <regex>
#include <set>

#include <nlohmann/json.hpp>

#include "sheaf/formats/detail/file_writer.hpp"
#include "sheaf/kernels/detail/collectives.hpp"

namespace sheaf::run {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// Null if the folder has no summary, or that has no such part.
json summary_part(const fs::path& folder, const char* pointer) {
  std::ifstream file(folder / "summary.json");
  const json summary = json::parse(file, nullptr, false);
  if (!summary.contains("sheaf_version")) return {};
  return summary.value(json::json_pointer(pointer), json());
}

/// Those of `others` that the earlier summary lists, unless this run read one of that name.
std::vector<std::string> outdated(std::set<std::string> others, const fs::path& target,
                                  const fs::path& staging) {
  if (others.empty()) return {};
  const json read = summary_part(staging, "/input/checksums");
  for (const auto& file : read.items()) others.erase(fs::path(file.key()).filename());
  std::vector<std::string> found;
  for (const json& name : summary_part(target, "/files")) {
    if (name.is_string() && others.erase(name.get<std::string>()) > 0) found.push_back(name);
  }
  return found;
}

}  // namespace

Outputs::Outputs(const fs::path& directory, const Communicator& ranks) : directory_(directory) {
  std::error_code error;
  for (fs::path p = directory; ranks.rank() == 0 && p.has_relative_path() && !fs::exists(p, error);
       p = p.parent_path()) {
    created_.push_back(p);
  }
  if (ranks.rank() == 0) staging_ = make_staging(directory);
  std::string name = staging_.folder;
  detail::broadcast(ranks, name);
  staging_.folder = name;
}

Outputs::~Outputs() {
  if (!staging_.folder.empty()) discard(staging_.folder);
  if (staging_.lock.number() >= 0) {
    staging_.lock = {};
    discard(staging_.folder);  // NFS keeps an open file, and so its folder
  }
  std::error_code ignored;
  for (const fs::path& folder : created_) fs::remove(folder, ignored);  // only if it is empty
}

fs::path Outputs::stage(const std::string& name) {
  return staging_.folder / names_.emplace_back(name);
}

void Outputs::write(const std::string& name, std::string_view text) {
  formats::detail::FileWriter file(stage(name));
  file.write(text);
  file.close();
}

fs::path Outputs::publish(bool failed) {
  fs::path target = failed ? directory_ / "failed" : directory_;
  std::error_code error;
  fs::create_directories(target, error);
  if (error) throw std::system_error(error, "cannot write to the folder " + target.string());
  const Descriptor turn = take_turn(directory_);

  const std::set<std::string> written(names_.begin(), names_.end());
  const std::regex pattern(superseded_);
  std::vector<std::string> superseded;
  std::set<std::string> others;
  for (const fs::directory_entry& entry : fs::directory_iterator(target)) {
    const std::string name = entry.path().filename();
    if (written.contains(name) || !entry.is_regular_file(error)) continue;
    if (std::regex_match(name, pattern)) {
      superseded.push_back(name);
    } else {
      others.insert(name);
    }
  }
  const std::vector<std::string> old = outdated(std::move(others), target, staging_.folder);
  move_into_place(staging_.folder, failed, names_, superseded);

  // One may be a model that took hours, so none is deleted. The run has succeeded in any case.
  if (!old.empty()) fs::create_directory(target / "earlier", error);
  for (const std::string& name : old) {
    fs::rename(target / name, target / "earlier" / name, error);
    if (!error) set_aside_.push_back(name);
  }
  return target;
}

}  // namespace sheaf::run
