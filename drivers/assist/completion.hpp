#pragma once

#include <span>
#include <string>
#include <vector>

#include "input/settings.hpp"

namespace sheaf::assist {

/// A command. What its flags and arguments take is told by their type names in the help: FILE, DIR,
/// SPACE, PROBLEM, KEY.PATH=VALUE, or choices in braces.
struct Grammar {
  struct Flag {
    std::string name;
    std::string help;
    std::string takes;  ///< Empty if it takes no value.
  };
  struct Argument {
    std::string takes;
    int most;
  };

  std::string name;
  std::string help;
  std::vector<Flag> flags;
  std::vector<Argument> arguments;
  std::vector<Grammar> commands;
};

/// See scripts.hpp.
struct Completion {
  std::string kind = "words";
  std::vector<input::Offer> words;
};

/// Completes a command line, given as it was typed before and after the cursor. `roots` are as for
/// input::json_schema.
Completion complete(const Grammar& program, std::span<const input::Key> roots,
                    const std::string& before, const std::string& after);

}  // namespace sheaf::assist
