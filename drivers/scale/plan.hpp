#pragma once

// From a study to its points, each with a valid input.

#include <filesystem>
#include <map>
#include <vector>

#include "run/request.hpp"
#include "scale/record.hpp"
#include "scale/study.hpp"

namespace sheaf::scale {

/// The checksums of the files that a study depends on.
class Fingerprints {
 public:
  const std::string& of(const std::filesystem::path& file);

  /// Throws if a file was written since its checksum was taken.
  void require_unchanged() const;

 private:
  std::map<std::filesystem::path, std::pair<std::filesystem::file_time_type, std::string>> files_;
};

struct Task {
  Point point;  ///< Not yet run.
  run::Request request;
};

struct Plan {
  std::string problem;
  std::vector<Task> tasks;  ///< No two are the same.
};

/// Throws input::Error if the keys of any point are not valid.
Plan make_plan(const Study& study, Fingerprints& files);

}  // namespace sheaf::scale
