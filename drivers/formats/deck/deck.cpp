#include "sheaf/formats/deck.hpp"

#include <numeric>
#include <set>

#include "sheaf/formats/deck/detail/step_problem.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::formats {

using namespace detail::deck;

namespace {

template <class Work>
auto in_step(const StepProblem& step, const Work& work) {
  try {
    return work();
  } catch (const FemError& error) {
    step.blame(error);
  }
}

void carry(const StepProblem& step, const FemResult& result, const Communicator& ranks,
           Carried& carried) {
  if (step.step.analysis.type == AnalysisType::modes) {
    carried.eigenvalues.clear();
    for (const Mode& mode : result.modes) carried.eigenvalues.push_back(mode.eigenvalue);
  }
  if (step.step.perturbation) return;
  const FemState& state = result.state;
  const auto everywhere = [&](const std::vector<double>& own) {
    std::vector<double> whole =
        on_whole_mesh(state, own.empty() ? std::vector<double>(state.values.size()) : own,
                      step.components, ranks);
    sheaf::detail::broadcast(ranks, whole);
    return whole;
  };
  (step.step.thermal ? carried.temperature : carried.displacement) = everywhere(state.values);
  if (step.problem.physics == Physics::heat) return;
  carried.velocity = everywhere(state.velocity);
  if (step.step.analysis.by_modes) return;
  const auto& temperature = step.problem.loads.temperature;
  carried.body = result.end ? result.end
                            : std::make_shared<const BodyState>(BodyState{
                                  carried.displacement,
                                  temperature ? temperature->nodal : std::vector<double>(),
                                  {}});
}

/// Each is given once, though every step may have it.
void translate(Notes& notes, std::set<std::string>& given) {
  Notes fresh;
  for (Note& note : notes) {
    note.text = in_deck_terms(std::move(note.text));
    if (given.insert(note.code == "locking" ? note.code : note.text).second)
      fresh.push_back(std::move(note));
  }
  notes = std::move(fresh);
}

/// Outputs must come as often as any table or file wants them.
int common_interval(const Step& step, int for_files) {
  int every = for_files;
  for (const auto* prints : {&step.conditions.node_prints, &step.conditions.element_prints}) {
    for (const Print& print : *prints) every = std::gcd(every, print.every);
  }
  return every;
}

}  // namespace

Model::Model(const std::filesystem::path& path, const GmshReadOptions& options) {
  read_cards(path, options, source);
  notes = refuse_unsupported(source.cards, false);
  geometry.emplace(source.cards, options.most_bytes);
  properties.emplace(*geometry, notes);
  std::vector<std::pair<std::string, std::vector<int>>> regions;
  for (const Region& region : properties->regions)
    regions.emplace_back(region.material.group, region.cells);
  body.emplace(*geometry, regions, source.cards[0].place);
  std::set<std::string> tied;
  for (const auto& [tie, place] : properties->ties) {
    for (const std::string& name : {tie.group, tie.to}) {
      if (tied.insert(name).second)
        body->add_group("surface " + name, body->blocks_of(geometry->surfaces.at(name)));
    }
  }
  history.emplace(*geometry, *properties, notes);
  geometry->cards = {};
  source.cards = {};
  for (SourceFile& file : source.files) std::string().swap(file.text);
}

bool is_deck(const std::filesystem::path& path) {
  const std::string name = detail::lowered(path.filename().string());
  return name.ends_with(".inp") || name.ends_with(".inp.gz");
}

MeshFile read_deck_mesh(const std::filesystem::path& path, const GmshReadOptions& options) {
  Cards source;
  read_cards(path, options, source);
  Notes notes = refuse_unsupported(source.cards, true);
  const Geometry geometry(source.cards, options.most_bytes);
  Body body(geometry, {geometry.elements.sets.begin(), geometry.elements.sets.end()},
            source.cards[0].place);
  for (const auto& [name, surface] : geometry.surfaces)
    body.add_group(name, body.blocks_of(surface));
  std::set<std::string> boundaries;
  for (const MeshGroup& group : body.mesh.groups) {
    if (group.dimension < body.mesh.dimension()) boundaries.insert(group.name);
  }
  // Faces can do all that their nodes can, so they keep a name that both have.
  for (const auto& [name, nodes] : geometry.nodes.sets) {
    if (!boundaries.contains(name)) body.add_group(name, body.blocks_of_nodes(nodes));
  }
  return {std::move(body.mesh), source.files[0].checksum, std::move(notes)};
}

Deck::Deck(const std::filesystem::path& path, const GmshReadOptions& options)
    : model_(std::make_shared<const Model>(path, options)) {
  for (const Step& step : model_->history->steps) (void)StepProblem(*model_, step, {});
}

const Mesh& Deck::mesh() const { return model_->body->mesh; }
int Deck::steps() const { return static_cast<int>(model_->history->steps.size()); }
const Notes& Deck::notes() const { return model_->notes; }

std::vector<double> Deck::node_numbers() const {
  std::vector<double> numbers;
  for (const int node : model_->body->in_deck)
    numbers.push_back(
        static_cast<double>(model_->geometry->nodes.numbers[node] % numbers_per_instance));
  return numbers;
}

std::vector<std::pair<std::filesystem::path, Checksum>> Deck::files() const {
  std::vector<std::pair<std::filesystem::path, Checksum>> all;
  for (const SourceFile& file : model_->source.files) all.emplace_back(file.path, file.checksum);
  return all;
}

FemPlan Deck::plan(Space space, const FemOptions& options) const {
  FemPlan largest;
  for (const Step& step : model_->history->steps) {
    const StepProblem made(*model_, step, {});
    FemOptions own = options;
    // Whether the supports hold such a step depends on where the one before leaves the body.
    own.allow_free |= made.problem.large_deflection && step.number > 1;
    FemPlan plan = in_step(made, [&] { return plan_fem(space, mesh(), made.problem, own); });
    if (plan.bytes >= largest.bytes) largest = std::move(plan);
  }
  std::set<std::string> given;
  translate(largest.notes, given);
  return largest;
}

std::map<std::string, ResultTable> Deck::solve(Space space, const DeckObserver& observer,
                                               const FemOptions& options,
                                               const Monitor& monitor) const {
  const Communicator& ranks = options.communicator;
  Printer printer;
  Carried carried;
  std::set<std::string> noted;
  for (const Step& step : model_->history->steps) {
    const StepProblem made(*model_, step, carried);
    DeckStep told{step.number, step.name, made.problem};
    std::optional<TimeStepping>& time = told.problem.time;
    const int for_files = time ? time->output_every : 1;
    if (time) time->output_every = common_interval(step, for_files);
    FemOptions own = options;
    own.keep_end = step.number < steps() && !step.perturbation;
    own.resume = nullptr;
    own.on_checkpoint = nullptr;
    Printer::prepare(made, own);
    own.on_output = [&](const FemState& state) {
      if (step.preloaded) return;
      const bool last = time ? state.step == time->steps : made.in_increments && state.time == 1;
      if (!time || state.step > 0) printer.print(made, state, last, ranks);
      if (observer.on_output && (last || state.step % for_files == 0))
        observer.on_output(told, state);
    };
    FemResult result =
        in_step(made, [&] { return solve_fem(space, mesh(), told.problem, own, monitor); });
    translate(result.notes, noted);
    if (observer.on_step) observer.on_step(told, result);
    if (!result.solve.converged) break;
    const AnalysisType type = step.analysis.type;
    if (type == AnalysisType::statics && !time && !made.in_increments)
      printer.print(made, result.state, true, ranks);
    for (const Mode& mode : result.modes) {
      if (type == AnalysisType::modes || type == AnalysisType::buckling)
        printer.print(made, mode.shape, true, ranks);
    }
    if (step.number < steps()) carry(made, result, ranks, carried);
  }
  return std::move(printer).tables();
}

}  // namespace sheaf::formats
