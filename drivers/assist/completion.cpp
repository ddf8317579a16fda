#include "assist/completion.hpp"

#include <cstdlib>
#include <sstream>

#include "input/input_file.hpp"
#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::assist {
namespace {

using formats::detail::lowered;
using input::Key;
using input::Offer;

/// The words of an unfinished line, without their quotes. The last is empty after a space.
/// wordexp would refuse an open quote, and the braces of a YAML value.
std::vector<std::string> split(const std::string& line) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (std::size_t k = 0; k < line.size(); ++k) {
    const char c = line[k];
    if (c == '\\' && quote != '\'' && k + 1 < line.size()) {
      words.back() += line[++k];
    } else if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else if (quote != 0 || (c != ' ' && c != '\t' && c != '\n')) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

/// What some words of a command line have settled.
struct Reading {
  const Grammar* command;
  std::vector<std::string> arguments;
  std::string awaited;  ///< What the last word takes, if it is a flag.

  [[nodiscard]] std::string taken_by(const std::string& name) const {
    const auto flag = std::ranges::find(command->flags, name, &Grammar::Flag::name);
    return flag == command->flags.end() ? "" : flag->takes;
  }

  [[nodiscard]] std::string next_argument() const {
    auto given = std::ssize(arguments);
    for (const auto& [takes, most] : command->arguments) {
      if (given < most) return takes;
      given -= most;
    }
    return {};
  }

  void read(const std::string& word) {
    if (!std::exchange(awaited, {}).empty()) return;
    const auto inner = std::ranges::find(command->commands, word, &Grammar::name);
    if (inner != command->commands.end()) {
      *this = {&*inner};
    } else if (word.starts_with('-')) {
      awaited = taken_by(word);
    } else {
      arguments.push_back(word);
    }
  }
};

/// Empty if the file cannot be read: a half-written input is no reason to complain here.
input::Document load(std::string file) {
  const char* home = std::getenv("HOME");
  if (home != nullptr && file.starts_with("~/")) file.replace(0, 1, home);
  try {
    if (!std::filesystem::is_regular_file(file)) return {};
    return input::load_input_file(file);
  } catch (const std::exception&) {
    return {};
  }
}

bool is_problem(const Key& root) {
  return std::ranges::count(root.children, "problem", &Key::name) > 0;
}

Completion complete_setting(std::span<const Key> roots, const input::Document& document,
                            const std::string& typed) {
  const input::Document* problem = document.find("problem");
  const auto root = std::ranges::find_if(roots, [&](const Key& key) {
    return problem != nullptr ? key.name == lowered(problem->text) : !is_problem(key);
  });
  if (root == roots.end()) return {};
  const std::size_t equals = typed.find('=');
  if (equals == std::string::npos) return {.words = input::next_steps(*root, document, typed)};
  const auto [words, path] = input::values_of(*root, typed.substr(0, equals));
  return path ? Completion{"files"} : Completion{.words = words};
}

Completion complete_value(std::span<const Key> roots, const std::string& takes) {
  if (takes.starts_with("FILE")) return {"inputs"};
  if (takes.starts_with("DIR")) return {"folders"};
  if (takes == "SPACE") return {.words = input::values_of(roots[0], "execution.space").words};
  Completion result;
  if (takes == "PROBLEM") {
    for (const Key& root : roots) result.words.push_back({root.name, root.help});
  } else if (const std::size_t open = takes.find('{'); open != std::string::npos) {
    std::istringstream choices(takes.substr(open + 1, takes.find('}') - open - 1));
    for (std::string word; std::getline(choices, word, ',');) result.words.push_back({word, ""});
  } else if (!takes.empty() && takes != "N") {
    result.kind = "files";
  }
  return result;
}

}  // namespace

Completion complete(const Grammar& program, std::span<const Key> roots, const std::string& before,
                    const std::string& after) {
  const std::vector<std::string> words = split(before);
  Reading so_far{&program};
  for (std::size_t k = 1; k + 1 < words.size(); ++k) so_far.read(words[k]);

  std::string typed = words.back();
  std::string takes = so_far.awaited;
  Completion result;
  if (takes.empty() && !typed.starts_with('-')) {
    takes = so_far.next_argument();
    for (const Grammar& command : so_far.command->commands) {
      if (command.name.starts_with(typed)) result.words.push_back({command.name, command.help});
    }
    if (!result.words.empty() && (takes.empty() || !typed.empty())) return result;
  } else if (const std::size_t equals = typed.find('='); takes.empty() && equals < typed.size()) {
    takes = so_far.taken_by(typed.substr(0, equals));
    typed.erase(0, equals + 1);
  }

  if (takes == "KEY.PATH=VALUE") {
    Reading whole = so_far;  // the input may come later on the line
    whole.read(words.back());
    for (const std::string& word : split(after)) whole.read(word);
    const auto is_input = [](const std::string& file) { return !load(file).children.empty(); };
    const auto file = std::ranges::find_if(whole.arguments, is_input);
    if (file != whole.arguments.end()) result = complete_setting(roots, load(*file), typed);
  } else if (!takes.empty()) {
    result = complete_value(roots, takes);
  } else {
    for (const auto& flag : so_far.command->flags) result.words.push_back({flag.name, flag.help});
  }
  typed.erase(0, typed.rfind('=') + 1);
  std::erase_if(result.words, [&](const Offer& offer) { return !offer.text.starts_with(typed); });
  return result;
}

}  // namespace sheaf::assist
