#include "scale/plan.hpp"

#include <cstring>
#include <fstream>
#include <set>

#include <fmt/format.h>
#include <zlib.h>

#include "input/file_pattern.hpp"
#include "sheaf/formats/deck.hpp"
#include "sheaf/formats/deck/detail/cards.hpp"
#include "sheaf/formats/detail/crc.hpp"

namespace sheaf::scale {
namespace {

namespace fs = std::filesystem;
using Type = input::Key::Type;

std::string digest(std::string_view text) {
  const auto* bytes = reinterpret_cast<const Bytef*>(text.data());
  return fmt::format("{:08x}{:08x}", formats::detail::crc_of(text),
                     adler32_z(1, bytes, text.size()));
}

/// Some keys take either a column or a file, so any text that names a file counts.
void add_files(const input::Value& value, Fingerprints& files, std::string& identity) {
  for (const input::Value& item : value.items()) add_files(item, files, identity);
  if (value.type() != Type::path && value.type() != Type::text) return;
  std::error_code unreadable;
  if (fs::is_regular_file(value.path(), unreadable)) {
    identity += files.of(value.path());
  } else if (value.type() == Type::path && value.text().find_first_of("*?[") != std::string::npos) {
    for (const input::Value& file : input::matching_files(value)) identity += files.of(file.path());
  }
}

std::string identify(const input::Value& input, Fingerprints& files) {
  std::string identity;
  for (const input::Value& section : input.items()) {
    if (section.name() == "execution") continue;
    Json json = section.json();
    if (section.name() == "output") json.erase("directory");
    identity += section.name() + run::to_line(json);
    if (section.name() != "output") add_files(section, files, identity);
  }
  return digest(identity);
}

/// The last part of a key, unless another swept key ends in it too.
std::string short_name(const Study& study, const std::string& key) {
  const auto last = [](const std::string& path) { return path.substr(path.rfind('.') + 1); };
  for (const Settings& point : study.points) {
    for (const auto& [other, value] : point) {
      if (other != key && last(other) == last(key)) return key;
    }
  }
  return last(key);
}

void describe(const Study& study, const Settings& swept, Point& point) {
  for (const auto& [key, value] : swept) {
    if (is_execution(key)) continue;
    const std::string& text = point.settings[key] = flow_text(value);
    const std::string name = short_name(study, key);
    const bool sizes = std::ranges::count(study.size_keys, key) > 0;
    std::string& label = sizes ? point.size_label : point.variant;
    label = joined({label, fmt::format("{} {}", name, text)});
    if (sizes && key == study.size_keys[0] && std::isfinite(magnitude(value)))
      point.size_setting = magnitude(value);
  }
}

Task make_task(const Study& study, const Settings& swept, Fingerprints& files,
               std::string& problem) {
  Task task{{}, {.file = study.keys["input"].path(), .json = true, .quiet = true}};
  Placement& placement = task.point.placement;
  bool sweeps_threads = false;
  for (const Settings* settings : {&study.fixed, &swept}) {
    for (const auto& [key, value] : *settings) {
      if (key == "problem" || key == "output.directory" || key == "execution")
        throw input::Error(value.where, "a study cannot set " + key + " in its input");
      sweeps_threads = sweeps_threads || (key == "execution.threads" && settings == &swept);
      if (key != "execution.ranks") {
        task.request.overrides.emplace_back(key, value);
        continue;
      }
      const input::Value ranks(value, input::integer("", "").at_least(1).at_most(100000), key);
      placement.ranks = static_cast<int>(ranks.integer());
    }
  }
  // A section is set before the keys within it, which it would erase.
  std::ranges::stable_sort(task.request.overrides, {}, [](const auto& setting) {
    return std::ranges::count(setting.first, '.');
  });
  const input::Value input = run::validate_input(task.request);
  const input::Value& execution = input["execution"];
  placement.space = execution["space"].text();
  if (placement.space == "auto") {
    placement.space = to_string(sweeps_threads ? Space::openmp : built_spaces().back());
    task.request.space = placement.space;
  }
  if (execution.has("threads"))
    placement.threads = static_cast<int>(execution["threads"].integer());
  problem = input["problem"].text();
  task.point.problem = identify(input, files);
  task.point.id = fmt::format("{}-{}-{}x{}", task.point.problem, placement.space, placement.ranks,
                              placement.threads);
  describe(study, swept, task.point);
  return task;
}

}  // namespace

const std::string& Fingerprints::of(const fs::path& file) {
  auto& [written, checksum] = files_[file];
  if (checksum.empty()) {
    std::ifstream stream(file, std::ios::binary);
    if (!stream)
      throw formats::InputError(file, 0, std::string("cannot be read: ") + std::strerror(errno));
    written = fs::last_write_time(file);
    std::vector<char> block(1 << 20);
    std::uint32_t crc = 0;
    while (stream.read(block.data(), std::ssize(block)).gcount() > 0)
      crc = formats::detail::crc_of({block.data(), block.data() + stream.gcount()}, crc);
    checksum = fmt::format("{:08x}", crc);
    if (formats::is_deck(file)) {
      formats::detail::deck::Cards deck;
      read_cards(file, {}, deck);
      for (const auto& source : deck.files) {
        checksum += fmt::format("{:08x}", source.checksum.crc32);
        files_[source.path].first = fs::last_write_time(source.path);
      }
    }
  }
  return checksum;
}

void Fingerprints::require_unchanged() const {
  for (const auto& [file, known] : files_) {
    std::error_code gone;
    if (fs::last_write_time(file, gone) != known.first)
      throw std::runtime_error(file.string() + " changed during the study; start it again");
  }
}

Plan make_plan(const Study& study, Fingerprints& files) {
  Plan plan;
  files.of(study.keys["input"].path());
  std::set<std::string> seen;
  for (const Settings& swept : study.points) {
    Task task = make_task(study, swept, files, plan.problem);
    if (seen.insert(task.point.id).second) plan.tasks.push_back(std::move(task));
  }
  return plan;
}

}  // namespace sheaf::scale
