#pragma once

// The lines of a SaTScan parameter file, and the flags that override them.

#include <map>

#include "input/document.hpp"

namespace sheaf::input {

struct SatscanSetting {
  std::string name;
  std::string value;
  std::string where;
  bool used = false;

  [[noreturn]] void fail(const std::string& cause) const { throw Error(where, cause); }
  [[nodiscard]] bool on() const;
  [[nodiscard]] double number() const;
  /// What commas part.
  [[nodiscard]] std::vector<SatscanSetting> items() const;
  /// With forward slashes, and with today's date for such parts as <year>.
  [[nodiscard]] std::string file_name() const;
};

/// Whether a name is among these words, in any case. A star stands for any start or any ending.
bool is_listed(std::string_view names, std::string_view name);

/// Remembers which were asked for, and what was refused.
class SatscanSettings {
 public:
  explicit SatscanSettings(const std::filesystem::path& file);

  /// In place of the file's, if it has one.
  void replace(SatscanSetting setting);
  /// Each Name=value among these words, where the file leaves it out.
  void assume(std::string_view defaults);

  /// Null if it is absent or empty.
  const SatscanSetting* find(std::string_view name);
  const SatscanSetting& need(const std::string& name);
  bool on(std::string_view name);
  /// The word for a numbered choice. One that is empty is refused, and another stands in for it.
  std::string word(const SatscanSetting& setting, const std::vector<std::string>& words);

  void refuse(const SatscanSetting& setting, const std::string& cause);
  void refuse_if_on(std::string_view names);
  /// Refuses those with a value that were not asked for, and are not among these.
  void refuse_the_rest(std::string_view harmless);
  /// Throws Error with a line for each refusal, if there were any.
  void throw_refusals() const;

 private:
  std::string file_;
  std::vector<SatscanSetting> settings_;
  std::map<std::string, std::size_t> positions_;  ///< By name, in lower case.
  std::map<std::size_t, std::string> refusals_;   ///< By position.
};

/// Takes each `--Setting value` and `--Setting=value` out of a command line. They start with a
/// capital, as none of sheaf's own flags does.
std::vector<SatscanSetting> take_satscan_overrides(std::vector<const char*>& arguments);

}  // namespace sheaf::input
