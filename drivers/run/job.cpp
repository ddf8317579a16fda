#include "run/job.hpp"

#include <fmt/format.h>

#include "input/file_pattern.hpp"
#include "run/agreement.hpp"
#include "sheaf/formats/detail/crc.hpp"

namespace sheaf::run {
namespace {

void record_file(Job& job, const std::filesystem::path& file, const std::string& name,
                 const formats::Checksum& checksum) {
  require_same_file(job.communicator, file, checksum);
  job.files_read.push_back(file);
  // operator[] would search all the names. The summary drops those that repeat.
  job.checksums.get_ref<Json::object_t&>().emplace_back(
      name, Json{{"bytes", checksum.bytes}, {"crc32", fmt::format("{:08x}", checksum.crc32)}});
}

}  // namespace

std::string to_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Monitor Job::monitor() const {
  return [told = &listener](const Progress& progress) { return told->update(progress); };
}

formats::FileProgress Job::file_progress(const std::string& phase) const {
  return [watch = monitor(), phase](double fraction) { detail::report(watch, phase, fraction); };
}

void Job::note(const std::string& text, const std::string& code) {
  listener.note({code, text});
  report.add_message(text, false);
  notes.push_back(text);
}

void Job::note_all(const Notes& from_solver) {
  for (const Note& each : from_solver) note(each.text, each.code);
}

void Job::record_checksum(const input::Value& file, const formats::Checksum& checksum) {
  record_file(*this, file.path(), file.text(), checksum);
}

void Job::record_checksum(const input::Value& key, const std::filesystem::path& included,
                          const formats::Checksum& checksum) {
  record_file(*this, included, included.lexically_proximate(key.path().parent_path()), checksum);
}

void Job::require_same_data(const input::Value& object, std::span<const std::byte> bytes) const {
  if (communicator.size() == 1) return;
  const auto sum =
      formats::detail::crc_of({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  require_same(communicator, object.where(), fmt::format("data with checksum {:08x}", sum));
}

void Job::foresee_reading(const std::filesystem::path& file) {
  std::error_code unknown;  // the reader will say what is wrong
  const std::uintmax_t bytes = file_size(file, unknown);
  if (!unknown) choice.foresee(least_work(bytes_to_read += static_cast<double>(bytes)));
}

formats::InputFile Job::file(const input::Value& path) {
  foresee_reading(path.path());
  return {path.path(), path.text(), file_progress("reading " + path.path().filename().string()),
          [this, path](const formats::Checksum& checksum) { record_checksum(path, checksum); }};
}

std::vector<formats::InputFile> Job::files(const input::Value& paths) {
  std::vector<formats::InputFile> all;
  for (const input::Value& path : input::matching_files(paths)) all.push_back(file(path));
  return all;
}

}  // namespace sheaf::run
