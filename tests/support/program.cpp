#include "support/program.hpp"

#include <array>
#include <csignal>
#include <thread>

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sheaf/formats/table.hpp"

namespace sheaf::test {

Program::Program(const Folder& folder, const std::string& arguments, const std::string& before,
                 int ranks) {
  // Open MPI otherwise refuses root, and more ranks than cores, and adds messages of its own.
  // A scaling study starts the launcher itself.
  constexpr auto settings =
      "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
      "OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe "
      "OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_orte_execute_quiet=1 OMPI_MCA_pml=ob1";
  const std::string launcher =
      ranks == 1 ? "" : fmt::format("timeout 120 '{}' -n {}", SHEAF_MPIEXEC, ranks);
  std::string shell = "sh";
  std::string flag = "-c";
  std::string command = fmt::format(
      "{}; cd '{}'; {} exec {} '{}' {} >'{}' 2>'{}'", settings, (folder / "").string(), before,
      launcher, SHEAF_PROGRAM, arguments, (streams_ / "out").string(), (streams_ / "err").string());
  std::array<char*, 4> argv{shell.data(), flag.data(), command.data(), nullptr};
  if (posix_spawnp(&process_, "sh", nullptr, nullptr, argv.data(), environ) != 0) {
    throw std::runtime_error("cannot start " + command);
  }
}

void Program::signal(int number) const { kill(process_, number); }

Finished Program::wait() {
  int status = 0;
  waitpid(process_, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(streams_ / "out"),
          read_file(streams_ / "err")};
}

void expect_refusal(const Finished& done, const std::string& message) {
  EXPECT_EQ(done.status, 2) << message;
  EXPECT_NE(done.err.find(message), std::string::npos) << done.err << "lacks: " << message;
}

void wait_until(const std::function<bool()>& happened) {
  for (int tries = 0; !happened(); ++tries) {
    ASSERT_LT(tries, 60000) << "it did not happen within a minute";
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

Finished ProblemRuns::run(const std::string& input, const std::string& flags) {
  folder.write("in.yaml", "problem: " + problem_ + "\n" + input + "\n");
  return run_sheaf(folder, "run in.yaml --json " + flags);
}

std::vector<double> ProblemRuns::numbers(const std::string& file, const std::string& column) const {
  return formats::read_table(folder / ("out/" + file), {{column}}).columns[0].numbers;
}

std::vector<std::string> ProblemRuns::texts(const std::string& file,
                                            const std::string& column) const {
  const formats::Table table = formats::read_table(
      folder / ("out/" + file), {{column, formats::ColumnRequest::Kind::text, false, true}});
  std::vector<std::string> all;
  all.reserve(table.rows());
  for (std::int64_t row = 0; row < table.rows(); ++row)
    all.emplace_back(table.columns[0].text(row));
  return all;
}

}  // namespace sheaf::test
