#pragma once

#include <string>

#include "run/ranks.hpp"
#include "run/request.hpp"

namespace sheaf::commands {

enum Status { done = 0, other_error = 1, bad_input = 2, numerics_failed = 3 };

// Faults in the input are thrown; main turns them into a status.
Status run(const run::Request& request, const run::Ranks& ranks);
Status check(const run::Request& request, const run::Ranks& ranks);
Status init(const std::string& problem);
Status keys();
Status info();

/// The command line of `scale`.
struct StudyRequest {
  std::vector<std::string> files;
  std::vector<std::string> settings;
  std::optional<std::string> output;
  bool merge = false;
  bool json = false;
  bool quiet = false;
};

/// `argc` is main's.
Status scale(const StudyRequest& request, int argc);
/// One process of a study: `action` is check, run or ceilings.
Status scale_point(const std::string& action, const std::string& file, const run::Ranks& ranks);

void print_table(const report::Table& rows, std::FILE* out = stdout);
/// The versions of sheaf, its libraries and its compiler.
report::Table build_rows();

}  // namespace sheaf::commands
