#include "support/program.hpp"

#include <array>
#include <csignal>

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sheaf::test {

Program::Program(const Folder& folder, const std::string& arguments, const std::string& before) {
  std::string shell = "sh";
  std::string flag = "-c";
  std::string command = fmt::format("cd '{}'; {} exec '{}' {} >'{}' 2>'{}'", (folder / "").string(),
                                    before, SHEAF_PROGRAM, arguments, (streams_ / "out").string(),
                                    (streams_ / "err").string());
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
