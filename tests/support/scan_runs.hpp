#pragma once

#include "support/program.hpp"

namespace sheaf::test {

class ScanRuns : public ProblemRuns {
 protected:
  ScanRuns() : ProblemRuns("scan") {}

  nlohmann::json clusters(const std::string& input, const std::string& flags = "") {
    const Finished done = run(input, flags);
    EXPECT_EQ(done.status, 0) << input << done.err;
    return done.status == 0 ? done.results()["clusters"]
                            : nlohmann::json::array({nlohmann::json::object()});
  }
};

}  // namespace sheaf::test
