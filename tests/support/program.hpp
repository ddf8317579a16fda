#pragma once

#include <functional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "sheaf/kernels/communicator.hpp"
#include "support/files.hpp"

namespace sheaf::test {

struct Finished {
  int status = 0;
  std::string out;
  std::string err;

  [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(out); }
  [[nodiscard]] nlohmann::json results() const { return json().at("results"); }
};

/// The built program, started in `folder` with arguments as a shell would split them.
class Program {
 public:
  Program(const Folder& folder, const std::string& arguments, const std::string& before = "",
          int ranks = 1);
  void signal(int number) const;
  Finished wait();

 private:
  Folder streams_;
  int process_;
};

inline Finished run_sheaf(const Folder& folder, const std::string& arguments) {
  return Program(folder, arguments).wait();
}

/// Under MPI's launcher, with one thread a rank. Tests that call it start with SHEAF_NEEDS_MPI().
inline Finished run_on_ranks(int ranks, const Folder& folder, const std::string& arguments) {
  return Program(folder, arguments + " --threads 1", "", ranks).wait();
}

/// Exit status 2, with this in the message.
void expect_refusal(const Finished& done, const std::string& message);

/// Fails the test if it has not come true within a minute.
void wait_until(const std::function<bool()>& happened);

/// For fixtures that run inputs of one problem.
class ProblemRuns {
 protected:
  explicit ProblemRuns(std::string problem) : problem_(std::move(problem)) {}

  Finished run(const std::string& input, const std::string& flags = "");
  /// Of a table among the results.
  std::vector<double> numbers(const std::string& file, const std::string& column) const;
  std::vector<std::string> texts(const std::string& file, const std::string& column) const;

  Folder folder;

 private:
  std::string problem_;
};

#define SHEAF_NEEDS_MPI() \
  if (!sheaf::Communicator::built_with_mpi()) GTEST_SKIP() << "MPI is not built in"

}  // namespace sheaf::test
