#include <algorithm>
#include <chrono>
#include <fstream>

#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include "sheaf/formats/scan/detail/results.hpp"

namespace sheaf::formats {
namespace {

namespace fs = std::filesystem;

/// A report starts so, and ends with a line for each file that came with it. If a later release
/// writes either otherwise, its files are only moved aside once.
constexpr std::string_view title = "A scan by sheaf\n";

std::string entry_of(const std::string& name, std::string_view content) {
  return fmt::format("{} ({} bytes, CRC-32 {:08x})\n", name, content.size(),
                     crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()));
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

namespace detail {

bool SatscanRun::shows_coordinates() const {
  const ScanData& data = input.data;
  const bool measured = !data.network.empty() && !output.shapefile &&
                        std::ranges::all_of(data.network, [](const ScanLink& link) {
                          return link.length.has_value();
                        });
  return data.has_coordinates && !is_purely_temporal(options.analysis) && data.neighbors.empty() &&
         !measured;
}

bool SatscanRun::has_no_llr() const {
  return options.model == ScanModel::permutation ||
         options.adjust.trend == ScanTrendAdjustment::stratified;
}

bool SatscanRun::has_relative_risk() const {
  return options.model == ScanModel::poisson || options.model == ScanModel::bernoulli;
}

bool SatscanRun::has_population() const {
  return options.model == ScanModel::bernoulli ||
         (options.model == ScanModel::poisson && !is_purely_temporal(options.analysis));
}

std::string SatscanRun::date(std::int64_t time, ScanDuration::Unit precision) const {
  if (input.generic_times) return std::to_string(time);
  const std::chrono::year_month_day day = std::chrono::sys_days(std::chrono::days(time));
  std::string text = std::to_string(static_cast<int>(day.year()));
  if (precision != ScanDuration::Unit::year)
    text += fmt::format("/{}", static_cast<unsigned>(day.month()));
  if (precision == ScanDuration::Unit::day)
    text += fmt::format("/{}", static_cast<unsigned>(day.day()));
  return text;
}

std::array<std::string, 2> SatscanRun::dates(const ScanCluster& cluster) const {
  const auto [first, last] = input.times_of(result.plan, cluster);
  const ScanDuration::Unit precision =
      cluster.everywhere ? output.precision : ScanDuration::Unit::day;
  std::array texts{date(first, precision), date(last, precision)};
  if (options.analysis != ScanAnalysis::seasonal) return texts;
  for (std::string& text : texts) text.erase(0, text.find('/') + 1);  // the year
  return texts;
}

std::string satscan_number(double value, int digits) {
  if (value == 0) return "0";
  const double size = std::abs(value);
  const int zeros = size < 1 && digits > 0 ? static_cast<int>(std::ceil(-std::log10(size))) - 1 : 0;
  return fmt::format("{:.{}f}", value, digits + zeros);
}

}  // namespace detail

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
