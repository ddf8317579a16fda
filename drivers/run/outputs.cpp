#include "run/outputs.hpp"

#include <fstream>
#include <regex>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sheaf/formats/detail/file_writer.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::run {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// The files that the folder's summary lists, and itself.
std::set<std::string> earlier_results(const fs::path& folder) {
  if (!fs::is_regular_file(folder / "summary.json")) return {};
  std::ifstream file(folder / "summary.json");
  const json summary = json::parse(file, nullptr, false);
  if (!summary.contains("sheaf_version")) return {};
  std::set<std::string> names{"summary.json"};
  for (const json& name : summary.value("files", json())) {
    if (name.is_string()) names.insert(name.get<std::string>());
  }
  return names;
}

/// The names in `folder` of the files that were read, under whatever path or link.
std::set<std::string> names_in(const fs::path& folder, const std::vector<fs::path>& read) {
  std::set<std::string> names;
  for (const fs::path& given : read) {
    std::error_code unknown;
    for (const fs::path& file : {fs::absolute(given), fs::canonical(given, unknown)}) {
      if (fs::equivalent(file.parent_path(), folder, unknown)) names.insert(file.filename());
    }
  }
  return names;
}

}  // namespace

Outputs::Outputs(const fs::path& directory, const Communicator& ranks)
    : directory_(directory), has_folder_(true) {
  std::error_code error;
  for (fs::path p = directory; ranks.rank() == 0 && p.has_relative_path() && !fs::exists(p, error);
       p = p.parent_path()) {
    created_.push_back(p);
  }
  if (ranks.rank() == 0) staging_ = make_staging(directory);
  // The others may have been started in other folders.
  std::string name = ranks.rank() == 0 ? fs::absolute(staging_.folder) : fs::path();
  detail::broadcast(ranks, name);
  if (ranks.rank() > 0) staging_.folder = name;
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

formats::TableSink Outputs::table(const std::string& name, const formats::FileProgress& progress) {
  return [this, name, progress](const std::vector<formats::OutputColumn>& columns) {
    if (has_folder()) formats::write_table(stage(name + ".csv"), columns, progress);
    if (kept != nullptr) kept->tables[name] = formats::copy_table(columns);
  };
}

void Outputs::write(const std::string& name, std::string_view text) {
  formats::detail::FileWriter file(stage(name));
  file.write(text);
  file.close();
}

fs::path Outputs::publish(bool failed, const std::vector<fs::path>& read) {
  fs::path target = failed ? directory_ / "failed" : directory_;
  std::error_code error;
  fs::create_directories(target, error);
  if (error) throw std::system_error(error, "cannot write to the folder " + target.string());
  const Descriptor turn = take_turn(directory_);

  const std::set<std::string> written(names_.begin(), names_.end());
  const std::regex pattern(superseded_);
  const std::set<std::string> earlier = earlier_results(target);
  const std::set<std::string> inputs = names_in(target, read);
  std::vector<std::string> superseded;
  std::set<std::string> old;
  for (const fs::directory_entry& entry : fs::directory_iterator(target)) {
    const std::string name = entry.path().filename();
    if (!entry.is_regular_file(error)) continue;
    if (inputs.contains(name) && !earlier.contains(name) && written.contains(name)) {
      throw formats::InputError(entry, 0,
                                "a result of this name would replace it; rename it, or give "
                                "another folder with --output");
    }
    if (written.contains(name) || inputs.contains(name)) continue;
    if (std::regex_match(name, pattern)) {
      superseded.push_back(name);
    } else if (earlier.contains(name) && written.contains("report.html")) {  // not mere progress
      old.insert(name);
    }
  }
  move_into_place(staging_.folder, failed, names_, superseded);

  // One may be a model that took hours, so none is deleted. The run has succeeded in any case.
  if (!old.empty()) fs::create_directory(target / "earlier", error);
  std::erase_if(old, [&](const std::string& name) {
    fs::rename(target / name, target / "earlier" / name, error);
    return static_cast<bool>(error);
  });
  if (!old.empty()) {
    moved_note_ = fmt::format("moved {}{} of an earlier run to {}", *old.begin(),
                              old.size() > 1 ? fmt::format(" and {} more", old.size() - 1) : "",
                              (target / "earlier").string());
  }
  return target;
}

}  // namespace sheaf::run
