#include "sheaf/kernels/host/detail/host_memory.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <tuple>

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "sheaf/kernels/host/detail/memory_limits.hpp"

namespace sheaf::detail {
namespace {

double status_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == field && status >> kibibytes) break;
  }
  return 1024 * kibibytes;
}

/// Containers and batch schedulers limit a control group, or any of its ancestors.
double control_group_limit() {
  double limit = HUGE_VAL;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::/");
    if (!unified && line.find(":memory:/") == std::string::npos) continue;
    const std::filesystem::path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    const char* file = unified ? "memory.max" : "memory.limit_in_bytes";
    for (std::filesystem::path group = line.substr(line.find('/') + 1);;
         group = group.parent_path()) {
      if (double bytes = 0; std::ifstream(root / group / file) >> bytes)
        limit = std::min(limit, bytes);
      if (!group.has_relative_path()) break;
    }
  }
  return limit;
}

}  // namespace

double resident_bytes() { return status_bytes("VmRSS:"); }

double peak_resident_bytes() { return status_bytes("VmHWM:"); }

std::vector<MemoryLimit> memory_limits() {
  const double machine =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const double resident = resident_bytes();
  std::vector<MemoryLimit> limits{{"the machine's memory", machine, resident, 0, true}};
  if (const double group = control_group_limit(); group < machine)
    limits.push_back({"the control group", group, resident, 0, true});
  for (const auto& [resource, name, field] : {std::tuple{RLIMIT_AS, "ulimit -v", "VmSize:"},
                                              std::tuple{RLIMIT_DATA, "ulimit -d", "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    // These count what is mapped, whether or not it is ever touched.
    const double mapped = status_bytes(field);
    const double data = status_bytes("RssAnon:") + status_bytes("VmSwap:");
    limits.push_back(
        {name, static_cast<double>(limit.rlim_cur), mapped, std::max(0.0, mapped - data)});
  }
  return limits;
}

MemoryLimit nearest_memory_limit() {
  return std::ranges::min(memory_limits(), {},
                          [](const MemoryLimit& limit) { return limit.bytes - limit.held; });
}

double host_memory_limit() {
  return std::ranges::min(memory_limits(), {}, &MemoryLimit::bytes).bytes;
}

bool can_map(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start != MAP_FAILED && munmap(start, bytes) == 0;
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.*f %s", unit == 0 ? 0 : 1, bytes, units[unit]);
  return text.data();
}

std::string describe(const MemoryLimit& limit) {
  return "the limit of " + format_bytes(limit.bytes) + " (" + limit.name + ")";
}

}  // namespace sheaf::detail
