#pragma once

#include <filesystem>
#include <string>

#include <gtest/gtest.h>

namespace sheaf::test {

/// A folder that lasts as long as the object.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path write(const std::string& name, const std::string& content) const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);

/// A file under SHEAF_REFERENCE_DATA; empty if that is not set.
std::filesystem::path reference_file(const std::string& name);

/// The message of what `work` throws.
template <class Exception = std::exception, class Work>
std::string thrown_by(const Work& work) {
  try {
    work();
  } catch (const Exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace sheaf::test

#define SHEAF_NEEDS_REFERENCE_DATA() \
  if (sheaf::test::reference_file("x").empty()) GTEST_SKIP() << "SHEAF_REFERENCE_DATA is not set"
