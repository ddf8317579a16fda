#include "run/request.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "input/input_file.hpp"
#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::run {
namespace {

using input::Document;

void apply_flags(Document& document, const Request& request) {
  for (const auto& [key, value] : request.overrides) input::set_in_document(document, key, value);
  const bool has_output =
      document.find("output") != nullptr && !input::is_satscan_name(request.file);
  for (const std::string& setting : request.settings) {
    const auto [key, value] = input::parse_setting(setting);
    input::set_in_document(document, key, value);
    // Scripts for release 0.1.0 find the results of such a run in the current folder.
    if (key == "output" || (!has_output && key.starts_with("output.")))
      std::ranges::find(document.children, "output", &Document::name)->base.clear();
  }
  const auto set = [&](const char* path, const char* flag, const std::optional<std::string>& text) {
    if (!text) return;
    input::set_in_document(document, path,
                           {.kind = Document::Kind::scalar, .text = *text, .where = flag});
  };
  set("execution.space", "--space", request.space);
  set("execution.threads", "--threads", request.threads);
  set("output.directory", "--output", request.output);
}

/// The space's name, or `auto`.
std::string wanted_space(const input::Value& key) {
  const char* meaning = std::getenv("SHEAF_AUTO_SPACE");
  if (key.text() != "auto" || meaning == nullptr || *meaning == '\0') return key.text();
  std::string name = formats::detail::lowered(meaning);
  if (name != "auto" && name != "openmp" && name != "cuda") {
    throw input::Error("SHEAF_AUTO_SPACE",
                       "expected openmp or cuda, not " + formats::detail::excerpt(meaning));
  }
  return name;
}

Space choose_space(const input::Value& key, const std::string& wanted) {
  const std::vector<Space> spaces = built_spaces();
  if (wanted == "auto") return spaces.back();
  for (const Space space : spaces) {
    if (to_string(space) == wanted) return space;
  }
  key.fail(fmt::format("the {0} space is not built in; build sheaf with the {0} preset", wanted));
}

}  // namespace

std::vector<std::string> problem_names() {
  std::vector<std::string> names;
  for (const Problem& problem : problems()) names.push_back(problem.name);
  return names;
}

input::Key all_keys(const Problem& problem) {
  using namespace input;
  std::vector<Key> keys{
      choice("problem", "The kind of problem", {problem.name}).required().example(problem.name)};
  keys.insert(keys.end(), problem.keys.begin(), problem.keys.end());
  keys.push_back(
      section("execution", "Where the run happens",
              {choice("space", "auto takes the GPU, unless the host should end sooner",
                      {"auto", "openmp", "cuda"})
                   .defaults_to("auto"),
               integer("threads", "Host threads; all cores, or OMP_NUM_THREADS, if left out")
                   .at_least(1)
                   .at_most(4096)
                   .example("8")})
          .defaults_to("{}"));
  std::vector<Key> output{path("directory", "The folder for results").defaults_to("out")};
  output.insert(output.end(), problem.output_keys.begin(), problem.output_keys.end());
  keys.push_back(section("output", "What is written", output).defaults_to("{}"));
  return section(problem.name, problem.help, keys).one_of(problem.one_of);
}

const Problem& find_problem(const std::string& name, const std::string& where) {
  for (const Problem& problem : problems()) {
    if (problem.name == formats::detail::lowered(name)) return problem;
  }
  const std::string hint = input::suggest(name, problem_names());
  throw input::Error(
      where, fmt::format("unknown problem {}{} Valid problems: {}", formats::detail::excerpt(name),
                         hint.empty() ? "." : hint, fmt::join(problem_names(), ", ")));
}

input::Value validate_input(const Request& request) {
  Document document = request.document ? *request.document : input::load_input_file(request.file);
  if (document.kind != Document::Kind::map) {
    throw input::Error(document.where,
                       "expected a YAML input of 'key: value' lines; `sheaf init` prints one");
  }
  apply_flags(document, request);
  const Document* name = document.find("problem");
  if (name == nullptr) {
    throw input::Error(document.where,
                       fmt::format("the key 'problem' is missing; it takes one of {}",
                                   fmt::join(problem_names(), ", ")));
  }
  // Putting them together takes longer than a small run from Python.
  static const std::vector<input::Key> keys = [] {
    std::vector<input::Key> each(problems().size());
    std::ranges::transform(problems(), each.begin(), all_keys);
    return each;
  }();
  return {document, keys[&find_problem(name->text, name->where) - problems().data()]};
}

LoadedInput load_input(const Request& request) {
  input::Value value = validate_input(request);
  const Problem& problem = find_problem(value["problem"].text(), request.file);
  const input::Value& execution = value["execution"];
  const std::string wanted = wanted_space(execution["space"]);
  const Space space = choose_space(execution["space"], wanted);
  const int threads =
      execution.has("threads") ? static_cast<int>(execution["threads"].integer()) : 0;
  return {problem, std::move(value), space, threads, wanted == "auto"};
}

}  // namespace sheaf::run
