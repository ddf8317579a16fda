#include "run/staging.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "sheaf/formats/detail/file_writer.hpp"

namespace sheaf::run {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = ".sheaf-";
constexpr auto lock_name = ".lock";
constexpr auto replaced_name = ".replaced";
/// Its lines are "results" or "failed", then the names that arrive. It exists only during a move.
constexpr auto journal_name = ".moving-1";

fs::file_type type_of(const fs::path& path) {
  std::error_code absent;
  return fs::symlink_status(path, absent).type();
}

bool is_there(const fs::path& path) { return type_of(path) != fs::file_type::not_found; }

bool try_lock(const Descriptor& file) { return flock(file.number(), LOCK_EX | LOCK_NB) == 0; }

fs::path target_of(const fs::path& staging, bool failed) {
  return failed ? staging.parent_path() / "failed" : staging.parent_path();
}

/// May itself be interrupted and done again.
void undo_move(const fs::path& staging) {
  std::ifstream journal(staging / journal_name);
  std::string line;
  if (!std::getline(journal, line) || type_of(staging / replaced_name) != fs::file_type::directory)
    return;
  const fs::path target = target_of(staging, line == "failed");
  std::string last;
  while (std::getline(journal, line)) {
    last = fs::path(line).filename();
    if (!is_there(staging / last) && type_of(target / last) == fs::file_type::regular)
      fs::rename(target / last, staging / last);
  }
  std::vector<fs::path> replaced(fs::directory_iterator(staging / replaced_name), {});
  std::erase(replaced, staging / replaced_name / last);
  replaced.push_back(staging / replaced_name / last);
  for (const fs::path& file : replaced) {
    if (is_there(file)) fs::rename(file, target / file.filename());
  }
  fs::remove(staging / journal_name);
}

/// So that a power cut cannot leave empty files in place of the earlier results.
void flush_to_disk(const fs::path& staging, const std::vector<std::string>& names) {
  for (const std::string& name : names)  // all start before any is waited for
    sync_file_range(Descriptor(staging / name, O_RDONLY).number(), 0, 0, SYNC_FILE_RANGE_WRITE);
  for (const std::string& name : names) {
    const Descriptor file(staging / name, O_RDONLY);
    if (fdatasync(file.number()) != 0 && errno != EINVAL)
      throw std::system_error(errno, std::generic_category(), "cannot write " + name);
  }
}

}  // namespace

Descriptor::Descriptor(const fs::path& path, int flags)
    : number_(open(path.c_str(), flags | O_CLOEXEC, 0600)) {}

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor take_turn(const fs::path& directory) {
  Descriptor turn(directory, O_RDONLY | O_DIRECTORY);
  // Turns are short, so a lock that lasts is not sheaf's, as under `flock out sheaf run`.
  for (int tries = 0; tries < 2000 && !try_lock(turn) && errno == EWOULDBLOCK; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  std::error_code unlisted;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, unlisted)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix) || name.size() != prefix.size() + 6 ||
        type_of(entry) != fs::file_type::directory) {
      continue;
    }
    const Descriptor lock(entry.path() / lock_name, O_RDWR);
    if (lock.number() < 0 ? errno == ENOENT : try_lock(lock)) discard(entry);
  }
  return turn;
}

Staging make_staging(const fs::path& directory) {
  const auto fail = [&](std::error_code error = {errno, std::generic_category()}) {
    throw std::system_error(error, "cannot write to the output folder " + directory.string() +
                                       " (--output names another)");
  };
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) fail(error);
  const Descriptor turn = take_turn(directory);
  std::string name = directory / (std::string(prefix) + "XXXXXX");
  if (mkdtemp(name.data()) == nullptr) fail();
  // A file, since network file systems lock a folder for one machine only.
  Staging staging{name, {fs::path(name) / lock_name, O_RDWR | O_CREAT}};
  if (staging.lock.number() < 0) {
    error = {errno, std::generic_category()};
    discard(name);
    fail(error);
  }
  try_lock(staging.lock);  // where there are no locks, no other run gets this one either
  return staging;
}

void move_into_place(const fs::path& staging, bool failed, const std::vector<std::string>& names,
                     const std::vector<std::string>& unwanted) {
  const fs::path target = target_of(staging, failed);
  std::vector<std::string> leaving(names.rbegin(), names.rend());
  leaving.insert(leaving.end(), unwanted.begin(), unwanted.end());
  std::erase_if(leaving, [&](const std::string& name) { return !is_there(target / name); });
  if (!leaving.empty()) flush_to_disk(staging, names);

  formats::detail::FileWriter journal(staging / journal_name);
  journal.write(failed ? "failed\n" : "results\n");
  for (const std::string& name : names) journal.write(name + "\n");
  journal.close();
  fs::create_directory(staging / replaced_name);
  const auto move = [&](const fs::path& from, const fs::path& to, const std::string& name) {
    std::error_code error = std::make_error_code(std::errc::is_a_directory);
    if (type_of(from / name) != fs::file_type::directory) fs::rename(from / name, to / name, error);
    if (!error) return;
    undo_move(staging);
    throw std::system_error(error, "cannot write " + (target / name).string());
  };
  for (const std::string& name : leaving) move(target, staging / replaced_name, name);
  for (const std::string& name : names) move(staging, target, name);
  fs::remove(staging / journal_name);
}

void discard(const fs::path& staging) noexcept {
  try {
    undo_move(staging);
    fs::remove_all(staging);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run tries again
  }
}

}  // namespace sheaf::run
