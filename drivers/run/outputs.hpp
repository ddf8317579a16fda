#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "run/objects.hpp"
#include "run/staging.hpp"
#include "sheaf/kernels/communicator.hpp"

namespace sheaf::run {

/// The files of one run. They are written in a hidden folder and moved into place together, so a
/// run that stops early leaves earlier results alone.
class Outputs {
 public:
  /// Throws at once if the folder cannot be written, rather than after the work.
  /// All ranks share the hidden folder, and one that fails removes it. Only the first publishes.
  explicit Outputs(const std::filesystem::path& directory, const Communicator& ranks = {});
  /// Without a folder.
  Outputs() = default;
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;
  ~Outputs();

  Kept* kept = nullptr;  ///< If set, it takes the results too.

  /// Otherwise nothing may be staged, written or published.
  [[nodiscard]] bool has_folder() const { return has_folder_; }
  /// Writes NAME.csv and keeps the table, each if it is wanted.
  [[nodiscard]] formats::TableSink table(const std::string& name,
                                         const formats::FileProgress& progress = {});

  /// Where to write the file that will have this name.
  [[nodiscard]] std::filesystem::path stage(const std::string& name);
  void write(const std::string& name, std::string_view text);
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// Earlier files whose names match this regular expression go when the new ones arrive.
  void supersede(const std::string& pattern) { superseded_ = pattern; }

  /// Moves the files into the folder, or under its failed/, in the order they were staged.
  /// Returns where they went. If this throws, the earlier results are whole. Of the files that the
  /// run has `read`, only results of an earlier run may be replaced.
  std::filesystem::path publish(bool failed, const std::vector<std::filesystem::path>& read = {});
  /// Tells of earlier results that this run neither wrote nor read, which are now under earlier/.
  [[nodiscard]] const std::string& moved_note() const { return moved_note_; }

  /// Leaves the hidden folder to the rank that publishes.
  void leave() { staging_.folder.clear(), created_.clear(); }

 private:
  std::filesystem::path directory_;
  bool has_folder_ = false;
  Staging staging_;
  std::vector<std::filesystem::path> created_;
  std::vector<std::string> names_;
  std::string superseded_;
  std::string moved_note_;
};

}  // namespace sheaf::run
