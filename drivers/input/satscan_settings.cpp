#include "input/satscan_settings.hpp"

#include <array>
#include <cmath>
#include <ctime>

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"

namespace sheaf::input {

using formats::detail::excerpt;
using formats::detail::lowered;
using formats::detail::take_field;
using formats::detail::trimmed;

bool is_listed(std::string_view names, std::string_view name) {
  const std::string own = lowered(name);
  for (std::string word; !(word = lowered(take_field(names))).empty();) {
    if (word == own || (word.ends_with('*') && own.starts_with(word.substr(0, word.size() - 1))) ||
        (word.starts_with('*') && own.ends_with(word.substr(1))))
      return true;
  }
  return false;
}

bool SatscanSetting::on() const {
  if (is_listed("y yes true", value)) return true;
  if (is_listed("n no false", value)) return false;
  return number() != 0;
}

double SatscanSetting::number() const {
  const std::optional<double> parsed = formats::detail::to_real(value);
  if (!parsed || !std::isfinite(*parsed)) fail(excerpt(value) + " is not a valid value");
  return *parsed;
}

std::vector<SatscanSetting> SatscanSetting::items() const {
  std::vector<SatscanSetting> all;
  for (std::string_view rest = value; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    if (all.size() == 1000) fail("this passes the limit of 1,000 items");
    if (!trimmed(item).empty()) all.push_back({name, std::string(trimmed(item)), where});
  }
  return all;
}

std::string SatscanSetting::file_name() const {
  static const std::map<std::string, const char*> formats{
      {"y", "%Y"},      {"year", "%Y"}, {"m", "%-m"},   {"month", "%-m"}, {"0m", "%m"},
      {"0month", "%m"}, {"d", "%-d"},   {"day", "%-d"}, {"0d", "%d"},     {"0day", "%d"},
      {"a", "%a"},      {"A", "%A"},    {"b", "%b"},    {"B", "%B"}};
  static const std::time_t start = std::time(nullptr);  // one date for all, even over midnight
  std::tm today{};
  localtime_r(&start, &today);
  std::string text = value;
  std::ranges::replace(text, '\\', '/');
  for (std::size_t open = 0; (open = text.find('<', open)) != std::string::npos; ++open) {
    const std::size_t close = text.find('>', open);
    if (close == std::string::npos) break;
    const std::string part = text.substr(open + 1, close - open - 1);
    const auto format = formats.find(formats.contains(part) ? part : lowered(part));
    if (format == formats.end()) continue;
    std::array<char, 32> date{};
    text.replace(open, close + 1 - open, date.data(),
                 std::strftime(date.data(), date.size(), format->second, &today));
  }
  return text;
}

SatscanSettings::SatscanSettings(const std::filesystem::path& file) : file_(file.string()) {
  std::optional<std::string> content = formats::detail::FileReader(file).read_all(1U << 20U);
  if (!content) throw Error(file_, "larger than the limit of 1 MiB");
  std::string_view text = formats::detail::without_bom(*content);
  if (text.find('\n') == std::string_view::npos) std::ranges::replace(*content, '\r', '\n');
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view whole = formats::detail::take_line(text);
    const std::string line(trimmed(whole));
    if (line.empty() || line.find_first_of(";#[") == 0) continue;
    const std::string where = fmt::format("{}:{}", file_, number);
    const std::size_t equals = line.find('=');
    if (equals == std::string::npos)
      throw Error(where, "expected Setting=value, but found " + excerpt(line));
    const std::string name(trimmed(line.substr(0, equals)));
    if (!positions_.emplace(lowered(name), settings_.size()).second)
      throw Error(where, "the setting " + excerpt(name) + " is repeated");
    std::string value(trimmed(line.substr(equals + 1)));
    if (is_listed("*-SourceDelimiter", name) && value.empty() &&
        whole.find("=\t") != std::string_view::npos)
      value = "tab";
    // Windows copies a path with quotes.
    if (value.size() > 1 && value.starts_with('"') && value.ends_with('"'))
      value = value.substr(1, value.size() - 2);
    settings_.push_back({name, value, where + ": " + excerpt(name)});
  }
}

void SatscanSettings::replace(SatscanSetting setting) {
  const auto [position, added] = positions_.emplace(lowered(setting.name), settings_.size());
  (added ? settings_.emplace_back() : settings_[position->second]) = std::move(setting);
}

void SatscanSettings::assume(std::string_view defaults) {
  for (std::string_view word; !(word = take_field(defaults)).empty();) {
    const std::string name(word.substr(0, word.find('=')));
    if (positions_.contains(lowered(name))) continue;
    replace({name, std::string(word.substr(name.size() + 1)),
             fmt::format("{}: SaTScan's default, {}", file_, word), true});
  }
}

const SatscanSetting* SatscanSettings::find(std::string_view name) {
  const auto found = positions_.find(lowered(name));
  if (found == positions_.end() || settings_[found->second].value.empty()) return nullptr;
  settings_[found->second].used = true;
  return &settings_[found->second];
}

const SatscanSetting& SatscanSettings::need(const std::string& name) {
  const SatscanSetting* setting = find(name);
  if (setting == nullptr) throw Error(file_, "the setting " + name + " needs a value");
  return *setting;
}

bool SatscanSettings::on(std::string_view name) {
  return find(name) != nullptr && find(name)->on();
}

std::string SatscanSettings::word(const SatscanSetting& setting,
                                  const std::vector<std::string>& words) {
  std::vector<std::string> valid;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].empty()) continue;
    if (setting.number() == static_cast<double>(i)) return words[i];
    valid.push_back(fmt::format("{} ({})", i, words[i]));
  }
  refuse(setting,
         fmt::format("sheaf lacks {}; it has {}", excerpt(setting.value), fmt::join(valid, ", ")));
  return *std::ranges::find_if_not(words, &std::string::empty);
}

void SatscanSettings::refuse(const SatscanSetting& setting, const std::string& cause) {
  refusals_.emplace(positions_.at(lowered(setting.name)), cause);
}

void SatscanSettings::refuse_if_on(std::string_view names) {
  for (std::string_view name; !(name = take_field(names)).empty();) {
    if (on(name))
      refuse(*find(name), "sheaf lacks what " + excerpt(find(name)->value) +
                              " asks for, which would change the result");
  }
}

void SatscanSettings::refuse_the_rest(std::string_view harmless) {
  for (const SatscanSetting& setting : settings_) {
    if (!setting.used && !setting.value.empty() && !is_listed(harmless, setting.name))
      refuse(setting, "sheaf does not know this setting, which might change the result");
  }
}

void SatscanSettings::throw_refusals() const {
  if (refusals_.empty()) return;
  std::string text;
  int shown = 0;
  for (const auto& [position, cause] : refusals_) {
    text += shown == 0 ? cause : fmt::format("\n{}: {}", settings_[position].where, cause);
    if (++shown == 100) break;
  }
  throw Error(settings_[refusals_.begin()->first].where, text);
}

std::vector<SatscanSetting> take_satscan_overrides(std::vector<const char*>& arguments) {
  std::vector<SatscanSetting> overrides;
  std::vector<const char*> others;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const std::string word = arguments[k];
    if (!word.starts_with("--") || word[2] < 'A' || word[2] > 'Z') {
      others.push_back(arguments[k]);
      continue;
    }
    const std::string flag = word.substr(0, word.find('='));
    if (flag == word && k + 1 == arguments.size()) throw Error(flag, "this needs a value");
    overrides.push_back(
        {flag.substr(2), flag == word ? arguments[++k] : word.substr(flag.size() + 1), flag});
  }
  arguments = std::move(others);
  return overrides;
}

}  // namespace sheaf::input
