#include "run/terminal.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>

#include <fmt/format.h>
#include <unistd.h>

namespace sheaf::run {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> interrupted = false;
std::atomic<std::chrono::steady_clock::time_point> interrupted_at;

void on_interrupt(int signal) {
  const auto now = std::chrono::steady_clock::now();
  if (!interrupted) {
    interrupted_at = now;
    interrupted = true;
  } else if (now - interrupted_at.load() > 300ms) {  // `timeout` sends its one signal twice
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  std::signal(SIGXFSZ, SIG_IGN);  // so that a file-size limit is a write error, like a full disk
}

std::FILE* reserve_standard_output() {
  std::FILE* reserved = fdopen(dup(STDOUT_FILENO), "w");
  if (reserved == nullptr) return stdout;
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return reserved;
}

Terminal::Terminal(bool quiet)
    : quiet_(quiet),
      interactive_(isatty(STDERR_FILENO) != 0),
      next_(start_ + (interactive_ ? 500ms : 10s)) {}

bool Terminal::update(const Progress& progress) {
  if (progress.phase != phase_) {
    phase_ = progress.phase;
    fraction_ = 0;
  }
  if (progress.fraction > fraction_) fraction_ = std::min(progress.fraction, 1.0);  // never NaN
  if (const Clock::time_point now = Clock::now(); !quiet_ && now >= next_) {
    const std::string status = fmt::format("{:3.0f}%  {} s", 100 * fraction_, (now - start_) / 1s);
    if (interactive_) {
      const std::string done(static_cast<std::size_t>(30 * fraction_), '#');
      fmt::print(stderr, "\r{:<9} [{:.<30}] {}\033[K", phase_, done, status);
      drawn_ = true;
    } else {
      fmt::print(stderr, "{} {}\n", phase_, status);
    }
    next_ = now + (interactive_ ? 100ms : 30s);
  }
  return !interrupted;
}

void Terminal::note(const std::string& text) {
  clear();
  if (!quiet_) fmt::print(stderr, "note: {}\n", text);
}

void Terminal::clear() {
  if (drawn_) std::fputs("\r\033[K", stderr);
  drawn_ = false;
}

}  // namespace sheaf::run
