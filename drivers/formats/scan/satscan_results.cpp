#include <algorithm>
#include <fstream>

#include <fmt/format.h>
#include <unistd.h>

#include "sheaf/formats/detail/crc.hpp"
#include "sheaf/formats/scan/detail/results.hpp"

namespace sheaf::formats {
namespace {

namespace fs = std::filesystem;

/// A report starts so, and ends with a line for each file that came with it. If a later release
/// writes either otherwise, its files are only moved aside once.
constexpr std::string_view title = "A scan by sheaf\n";

std::string entry_of(const std::string& name, std::string_view content) {
  return fmt::format("{} ({} bytes, CRC-32 {:08x})\n", name, content.size(),
                     detail::crc_of(content));
}

/// A hidden file repeats those lines, since scripts remove or move the report and leave the rest.
std::string list_name(const std::vector<ResultFile>& files) {
  return "." + files.back().name + ".sheaf";
}

std::string content_of(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error) || fs::file_size(path, error) > (std::uintmax_t{1} << 32U))
    return {};
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

bool SatscanOutput::needs_locations() const {
  return std::ranges::any_of(
      std::array{SatscanTable::members, SatscanTable::risks},
      [&](SatscanTable table) { return text.contains(table) || dbase.contains(table); });
}

std::vector<ResultFile> satscan_results(const std::string& name, const ScanInput& input,
                                        const ScanOptions& options, const ScanResult& result,
                                        const SatscanOutput& output) {
  detail::require_same_study(input, result);
  if (options.model != result.plan.model || options.analysis != result.plan.analysis ||
      result.totals.empty())
    throw std::invalid_argument("the result is not that of a scan with these options");
  if (output.needs_locations() && result.location_tallies.empty())
    throw std::invalid_argument("these tables need a scan with ScanListing::by_location");
  const detail::SatscanRun run{input, options, result, output};
  std::vector<ResultFile> files = detail::satscan_tables(run, fs::path(name).stem());
  std::string report = std::string(title) + detail::satscan_report(run);
  for (const ResultFile& file : files) report += entry_of(file.name, file.content);
  files.push_back({name, std::move(report)});
  return files;
}

Notes move_others_aside(const fs::path& folder, const std::vector<ResultFile>& files) {
  if (files.empty()) return {};
  const auto own = [&](const std::string& name) {
    std::string content = content_of(folder / name);
    return content.starts_with(title) ? content : std::string();
  };
  const std::string report = own(files.back().name);
  const std::string entries = report + own(list_name(files));
  std::vector<std::string> moved;
  for (const ResultFile& file : files) {
    const fs::path path = folder / file.name;
    if (!fs::exists(fs::symlink_status(path))) continue;
    if (&file == &files.back()
            ? !report.empty()
            : entries.find('\n' + entry_of(file.name, content_of(path))) != std::string::npos)
      continue;
    std::string aside = file.name + ".before-sheaf";
    for (int k = 2; fs::exists(fs::symlink_status(folder / aside)); ++k)
      aside = fmt::format("{}.before-sheaf-{}", file.name, k);
    fs::rename(path, folder / aside);
    moved.push_back(aside);
  }
  if (moved.empty()) return {};
  return {
      {"moved_aside",
       fmt::format("files that sheaf did not write were in the way, and are now {}{}",
                   (folder / moved.back()).string(),
                   moved.size() > 1 ? fmt::format(" and {} more like it", moved.size() - 1) : "")}};
}

Notes write_satscan_results(const fs::path& folder, const std::vector<ResultFile>& files) {
  const auto hidden = [&](const ResultFile& file) {
    return folder / fmt::format(".{}.{}", file.name, getpid());
  };
  const auto write = [&](const ResultFile& file) {
    std::ofstream out(hidden(file), std::ios::binary);
    out << file.content;
    out.close();
    if (!out)
      throw std::system_error(errno, std::generic_category(),
                              "cannot write " + (folder / file.name).string());
  };
  if (files.empty()) return {};
  ResultFile list{list_name(files), std::string(title)};
  for (const ResultFile& file : files) list.content += entry_of(file.name, file.content);
  try {
    std::ranges::for_each(files, write);
    write(list);
    Notes notes = move_others_aside(folder, files);
    for (const ResultFile& file : files) fs::rename(hidden(file), folder / file.name);
    fs::rename(hidden(list), folder / list.name);
    return notes;
  } catch (...) {
    std::error_code ignored;
    for (const ResultFile& file : files) fs::remove(hidden(file), ignored);
    fs::remove(hidden(list), ignored);
    throw;
  }
}

}  // namespace sheaf::formats
