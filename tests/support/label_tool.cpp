// A Kokkos Tools library that prints each label once on standard error: its kind, the regions that
// it is in and its name, with tabs between them.

#include <cstdint>
#include <cstdio>
#include <set>
#include <string>
#include <vector>

namespace {

struct SpaceHandle {
  char name[64];
};

std::vector<std::string> regions{""};

void print(const std::string& kind, const char* name) {
  static std::set<std::string> seen;
  const std::string line = kind + "\t" + regions.back() + "\t" + name;
  if (seen.insert(line).second) std::fprintf(stderr, "%s\n", line.c_str());
}

}  // namespace

extern "C" {

void kokkosp_begin_parallel_for(const char* name, std::uint32_t, std::uint64_t*) {
  print("kernel", name);
}
void kokkosp_begin_parallel_reduce(const char* name, std::uint32_t, std::uint64_t*) {
  print("kernel", name);
}
void kokkosp_begin_parallel_scan(const char* name, std::uint32_t, std::uint64_t*) {
  print("kernel", name);
}
void kokkosp_push_profile_region(const char* name) {
  print("region", name);
  regions.push_back(regions.back() + " " + name);
}
void kokkosp_pop_profile_region() { regions.pop_back(); }
void kokkosp_allocate_data(SpaceHandle, const char* name, const void*, std::uint64_t) {
  print("view", name);
}
}
