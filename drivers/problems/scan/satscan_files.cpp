// Where SaTScan's result files go.

#include <fmt/format.h>
#include <unistd.h>

#include "problems/scan/scan.hpp"

namespace sheaf::drivers::scan {
namespace {

namespace fs = std::filesystem;
using input::Value;

/// Empty if the files can go to this folder.
std::string why_unusable(const run::Job& job, const std::string& given, const fs::path& folder,
                         const std::vector<formats::ResultFile>& files) {
  if ((given.size() > 1 && given[1] == ':') || given.starts_with("\\\\"))
    return "is a Windows path";
  std::error_code error;
  if (!fs::is_directory(folder, error)) return "is in no folder that exists";
  if (access(folder.c_str(), W_OK | X_OK) != 0) return "is in a folder that cannot be written";
  for (const formats::ResultFile& file : files) {
    if (fs::is_directory(folder / file.name, error)) return "names a folder";
    for (const fs::path& read : job.files_read) {
      if (fs::equivalent(read, folder / file.name, error)) return "would replace an input";
    }
  }
  return {};
}

}  // namespace

std::optional<formats::SatscanOutput> satscan_output(const Value& input) {
  if (!input["output"].has("satscan")) return {};
  const Value& wanted = input["output"]["satscan"];
  formats::SatscanOutput output;
  for (const auto& [key, tables] : {std::pair{"text", &output.text}, {"dbase", &output.dbase}}) {
    if (!wanted.has(key)) continue;
    for (const std::string& name : wanted[key].texts()) tables->insert(table_names().value(name));
  }
  read_if_given(wanted, "shapefile", output.shapefile);
  read_if_given(wanted, "headers", output.headers);
  read_if_given(wanted, "gumbel", output.gumbel);
  read_if_given(wanted, "rank", output.rank);
  if (wanted.has("precision"))
    output.precision = precision_names().value(wanted["precision"].text());
  return output;
}

void write_satscan_files(run::Job& job, run::Outputs& outputs, const Study& study,
                         const ScanOptions& options, const ScanResult& result) {
  const std::optional<formats::SatscanOutput> output = satscan_output(job.input);
  if (!output || !outputs.has_folder()) return;
  const Value& wanted = job.input["output"]["satscan"];
  if (wanted.has("ignored")) {
    job.note(fmt::format("sheaf does not make or send what these settings ask for: {}",
                         fmt::join(wanted["ignored"].texts(), ", ")),
             "ignored_settings");
  }
  const Value& file = wanted["file"];
  const fs::path directory = job.input["output"]["directory"].path();
  std::string text = file.path().string();
  std::ranges::replace(text, '\\', '/');
  fs::path path = text;
  if (path.filename().empty() || path.stem().string().starts_with('.'))
    path.replace_filename("results.txt");
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  std::vector<formats::ResultFile> files =
      formats::satscan_results(path.filename(), study, options, result, *output);

  std::error_code unknown;
  if (!job.input["output"].given("directory") && !fs::equivalent(folder, directory, unknown)) {
    const std::string cause = why_unusable(job, file.text(), folder, files);
    if (cause.empty()) {
      job.note_all(formats::write_satscan_results(folder, files));
      return;
    }
    job.note(fmt::format("{} {}, so SaTScan's files are in {}", input::excerpt(file.text()), cause,
                         directory.string()),
             "results_file");
  }
  const auto is_read = [&](const fs::path& read) {
    return fs::equivalent(read, directory / files.back().name, unknown);
  };
  if (std::ranges::count(outputs.names(), files.back().name) > 0 ||
      files.back().name == "report.html" || files.back().name == "summary.json" ||
      std::ranges::any_of(job.files_read, is_read))
    files.back().name += ".txt";
  job.note_all(formats::move_others_aside(directory, files));
  for (const formats::ResultFile& own : files) outputs.write(own.name, own.content);
}

}  // namespace sheaf::drivers::scan
