#pragma once

#include <filesystem>

#include "report/report.hpp"
#include "scale/process.hpp"
#include "scale/record.hpp"
#include "scale/study.hpp"

namespace sheaf::scale {

/// In the output folder from a study's first point until its results are written.
inline constexpr const char* progress_file = "progress.json";

struct Program {
  Command command;
  report::Table build;  ///< Names and versions.
};

/// Checks every point, then runs those that an earlier start did not finish.
Record measure_study(const Study& study, const Program& program,
                     const std::filesystem::path& directory, bool quiet);

}  // namespace sheaf::scale
