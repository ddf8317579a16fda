#include "support/program.hpp"

#include <array>
#include <csignal>

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sheaf::test {

Program::Program(const Folder& folder, const std::string& arguments, const std::string& before,
                 int ranks) {
  // Open MPI otherwise refuses root, and more ranks than cores, and adds messages of its own.
  const std::string launcher =
      ranks == 1 ? ""
                 : fmt::format(
                       "env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
                       "OMPI_MCA_rmaps_base_oversubscribe=1 "
                       "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe "
                       "OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_orte_execute_quiet=1 "
                       "OMPI_MCA_pml=ob1 timeout 120 '{}' -n {}",
                       SHEAF_MPIEXEC, ranks);
  std::string shell = "sh";
  std::string flag = "-c";
  std::string command = fmt::format(
      "cd '{}'; {} exec {} '{}' {} >'{}' 2>'{}'", (folder / "").string(), before, launcher,
      SHEAF_PROGRAM, arguments, (streams_ / "out").string(), (streams_ / "err").string());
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

}  // namespace sheaf::test
