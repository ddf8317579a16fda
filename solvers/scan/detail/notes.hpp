#pragma once

#include "sheaf/solvers/scan/detail/study.hpp"

namespace sheaf::detail {

/// An id for a message: cut between characters, and without those that a terminal would obey.
std::string shortened(const std::string& id);

Notes notes_on_data(const ScanData& data, const ScanStudy& study);
Notes notes_on_result(const ScanStudy& study, const ScanResult& result);

}  // namespace sheaf::detail
