#include "scale/process.hpp"

#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include <fcntl.h>
#include <omp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sheaf::scale {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t longest_message = 600;

/// sheaf's own message if there is one, since a launcher adds a page of its own.
std::string cause(const fs::path& log, int status) {
  const std::string_view mark = "sheaf: ";
  std::ifstream stream(log);
  std::string all;
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(mark)) return line.substr(mark.size());
    if (line.find_first_not_of("- ") != std::string::npos && all.size() < longest_message)
      all += " " + line;
  }
  const std::string how =
      WIFSIGNALED(status) ? std::string("ended by a signal (") + strsignal(WTERMSIG(status)) + ")"
                          : "exit status " + std::to_string(WEXITSTATUS(status));
  return all.empty() ? how : how + ":" + all.substr(0, longest_message);
}

pid_t start(Command& command, const fs::path& out, const fs::path& err) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const std::string refusal = "sheaf: cannot start " + command[0] + ": ";
  const pid_t parent = getpid();
  // Until the child drops this process's handler, a SIGTERM would be lost in it.
  sigset_t term{};
  sigaddset(&term, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &term, nullptr);
  const pid_t child = fork();
  if (child == 0) std::signal(SIGTERM, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &term, nullptr);
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  // A group of its own keeps Ctrl-C from it, and lets all that it starts be stopped at once.
  setpgid(child, child);
  if (child > 0) return child;

  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) _exit(127);
  constexpr int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open(out.c_str(), flags, 0666), STDOUT_FILENO);
  dup2(open(err.c_str(), flags, 0666), STDERR_FILENO);
  execvp(arguments[0], arguments.data());
  dprintf(STDERR_FILENO, "%s%m\n", refusal.c_str());
  _exit(127);
}

}  // namespace

Command own_command(int argc) {
  // A loader hides its own arguments from main, but not from here.
  Command words;
  std::ifstream stream("/proc/self/cmdline");
  for (std::string word; std::getline(stream, word, '\0');) words.push_back(word);
  words.resize(std::max<std::ptrdiff_t>(std::ssize(words) - argc, 0) + 1);
  words[0] = fs::read_symlink("/proc/self/exe");
  return words;
}

void undo_thread_binding() {
  cpu_set_t all{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cpus(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cpus.data());
    for (const int cpu : cpus) CPU_SET(cpu, &all);
  }
  if (CPU_COUNT(&all) > 0) sched_setaffinity(0, sizeof all, &all);
}

Ending run_process(Command command, const fs::path& folder, const std::function<bool()>& go_on) {
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, there would be no status to wait for
  const Clock::time_point started = Clock::now();
  const pid_t child = start(command, folder / "out", folder / "err");
  Ending ending;
  Clock::time_point deadline = Clock::time_point::max();
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (!ending.stopped && !go_on()) {
      ending.stopped = true;
      kill(-child, SIGTERM);
      deadline = Clock::now() + 3s;  // a launcher needs a moment to end its ranks
    }
    if (Clock::now() > deadline) kill(-child, SIGKILL);
    std::this_thread::sleep_for(4ms);
  }
  ending.seconds = std::chrono::duration<double>(Clock::now() - started).count();
  ending.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  if (ending.status != 0) ending.message = cause(folder / "err", status);
  return ending;
}

}  // namespace sheaf::scale
