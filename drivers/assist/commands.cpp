#include "assist/commands.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "assist/completion.hpp"
#include "assist/scripts.hpp"
#include "input/schema.hpp"
#include "run/request.hpp"
#include "scale/study.hpp"

namespace sheaf::assist {
namespace {

/// The keys of every kind of YAML file.
std::vector<input::Key> roots() {
  std::vector<input::Key> all;
  for (const run::Problem& problem : run::problems()) all.push_back(run::all_keys(problem));
  all.push_back(scale::study_keys());
  return all;
}

Grammar grammar_of(const CLI::App& app) {
  Grammar grammar{.name = app.get_name(), .help = app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;  // hidden
    const std::string takes = option->get_items_expected_max() > 0 ? option->get_type_name() : "";
    if (option->get_positional())
      grammar.arguments.push_back({takes, option->get_items_expected_max()});
    for (const std::string& name : option->get_lnames())
      grammar.flags.push_back({"--" + name, option->get_description(), takes});
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    if (!command->get_group().empty()) grammar.commands.push_back(grammar_of(*command));
  }
  return grammar;
}

}  // namespace

Commands::Commands(CLI::App& app) : app_(app) {
  app.add_subcommand("schema", "Print a JSON Schema of the inputs, for editors");
  app.add_subcommand("completion", "Print a shell's script for completing sheaf's arguments")
      ->add_option("shell", shell_, "The shell")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh"}));
  CLI::App* complete = app.add_subcommand("complete", "Answer those scripts")->group("");
  complete->add_option("before", before_, "A space, and the command line up to the cursor");
  complete->add_option("after", after_, "A space, and the rest of it");
}

bool Commands::run() const {
  if (app_.got_subcommand("schema")) {
    fmt::print("{}", input::json_schema(roots()));
  } else if (app_.got_subcommand("completion")) {
    fmt::print("{}", shell_ == "bash" ? bash_script : zsh_script);
  } else if (app_.got_subcommand("complete")) {
    const Completion found = complete(grammar_of(app_), roots(), before_, after_);
    fmt::print("{}\n", found.kind);
    for (const auto& [word, help] : found.words) fmt::print("{}\t{}\n", word, help);
  } else {
    return false;
  }
  return true;
}

}  // namespace sheaf::assist
