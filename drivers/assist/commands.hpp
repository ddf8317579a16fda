#pragma once

// The commands that help shells and editors: `schema`, `completion` and the hidden `complete`.

#include <string>

namespace CLI {
class App;
}

namespace sheaf::assist {

class Commands {
 public:
  /// Adds them to `app`, which then refers to this object.
  explicit Commands(CLI::App& app);
  Commands(const Commands&) = delete;
  Commands& operator=(const Commands&) = delete;

  /// Carries out the one that was parsed. False if none was.
  [[nodiscard]] bool run() const;

 private:
  const CLI::App& app_;
  std::string shell_;
  std::string before_;
  std::string after_;
};

}  // namespace sheaf::assist
