// The sequence of a deck's steps, and what each inherits from those before it.

#include <set>
#include <utility>

#include <fmt/format.h>

#include "sheaf/formats/deck/detail/step_reader.hpp"
#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::formats::detail::deck {
namespace {

template <class Visit>
void for_each_given(Conditions& conditions, const Visit& visit) {
  for (auto& entry : conditions.fixed) visit(entry.second);
  for (auto& entry : conditions.point_loads) visit(entry.second);
  for (auto& entry : conditions.face_loads) visit(entry.second);
  for (auto& entry : conditions.body_loads) visit(entry.second.second);
  for (auto& entry : conditions.temperatures) visit(entry.second);
}

}  // namespace

void StepReader::read() {
  for (std::size_t k = 0; k < geometry_.cards.size(); ++k) {
    card_ = geometry_.cards[k].card;
    instance_ = geometry_.cards[k].instance;
    if (card_->keyword == "STEP" && k + 1 == geometry_.cards.size() && !open_ &&
        !out_.steps.empty()) {
      notes_.push_back(
          {"empty_step",
           "the deck ends with a bare *STEP, which was skipped; it may have been cut short"});
      break;
    }
    if (card_->keyword == "STEP") begin_step(k);
    if (card_->keyword == "ENDSTEP") end_step();
    if (card_->keyword == "EQUATION" && !card_->parameters.empty()) {
      remove_equations();
      continue;
    }
    if (!out_.steps.empty() &&
        among(card_->keyword,
              {"EQUATION", "TIE", "RIGIDBODY", "COUPLING", "TRANSFORM", "SOLIDSECTION", "ELEMENT",
               "MPC", "DISTRIBUTINGCOUPLING", "SPRING", "DASHPOT", "MASS", "INITIALCONDITIONS"}))
      card_->place.fail("sheaf lacks " + card_->written +
                        " after the first step; the model is the same in all");
    if (card_->keyword == "INITIALCONDITIONS") read_initial();
    if (card_->keyword == "BOUNDARY") read_supports();
    if (among(card_->keyword, {"CLOAD", "CFLUX", "TEMPERATURE"})) read_nodal();
    if (among(card_->keyword,
              {"DLOAD", "DSLOAD", "DFLUX", "DSFLUX", "FILM", "SFILM", "RADIATE", "SRADIATE"}))
      read_distributed();
    if (card_->keyword == "MODALDAMPING") read_modal_damping();
    if (card_->keyword == "CHANGESOLIDSECTION") need_step();
    if (among(card_->keyword, {"NODEPRINT", "ELPRINT"})) read_print();
  }
  if (open_) step_.place.fail("this step has no *END STEP");
  if (out_.steps.empty())
    card_->place.fail(
        "the deck has no *STEP; to use only its mesh, give it as mesh.file in a YAML input");
  if (!unprinted_.empty())
    notes_.push_back(
        {"skipped_output", fmt::format("sheaf does not print {}", fmt::join(unprinted_, ", "))});
}

void StepReader::begin_step(std::size_t at) {
  if (open_) step_.place.fail("this step has no *END STEP");
  open_ = true;
  seen_.clear();
  lifted_.clear();
  const Card* procedure = nullptr;
  for (std::size_t k = at + 1;
       k < geometry_.cards.size() && !geometry_.cards[k].card->keyword.ends_with("STEP"); ++k) {
    const Card& card = *geometry_.cards[k].card;
    if (!among(card.keyword, {"STATIC", "FREQUENCY", "BUCKLE", "DYNAMIC", "MODALDYNAMIC",
                              "STEADYSTATEDYNAMICS", "HEATTRANSFER"}))
      continue;
    if (procedure != nullptr) card.place.fail("the step already has " + procedure->written);
    procedure = &card;
  }
  if (procedure == nullptr) card_->place.fail("the step has no procedure, such as *STATIC");
  const double start = step_.start + (step_.perturbation ? 0 : step_.period);
  Step before = std::exchange(step_, {card_->get("NAME"), procedure->place});
  step_.start = out_.steps.empty() ? 0 : start;
  step_.number = number();
  step_.thermal = modes_of_waves_;
  if (before.steady_within > 0)
    card_->place.fail("sheaf lacks a step after one that runs to a steady state");
  read_procedure(*procedure, properties_, modes_, step_, notes_);
  if (step_.analysis.type == AnalysisType::modes)
    modes_ = step_.analysis.count, modes_of_waves_ = step_.thermal;
  if (step_.transient && card_->get("AMPLITUDE") == "RAMP")
    card_->place.fail(
        "sheaf lacks AMPLITUDE=RAMP in a transient step; give the loads an *AMPLITUDE");
  step_.large_deflection =
      card_->has("NLGEOM") ? card_->get("NLGEOM") != "NO" : before.large_deflection;
  inherit(std::move(before));
  const auto distributes = [](const Coupling& coupling) { return !coupling.rigid; };
  if (step_.large_deflection && !step_.thermal &&
      std::ranges::any_of(properties_.couplings, distributes) &&
      !std::exchange(noted_couplings_, true))
    notes_.push_back({"unturned_couplings",
                      "a distributing coupling does not turn with the body, so its moments and "
                      "the arm to its reference node are right only while that turns little"});
}

void StepReader::inherit(Step before) {
  const AnalysisType type = step_.analysis.type;
  const bool abaqus = geometry_.of_abaqus();
  step_.perturbation = type == AnalysisType::modes || type == AnalysisType::buckling ||
                       type == AnalysisType::harmonic ||
                       (card_->has("PERTURBATION") && type == AnalysisType::statics);
  const bool about_loads = stressed_ && !step_.thermal && (abaqus || card_->has("PERTURBATION"));
  step_.preloaded = about_loads && type == AnalysisType::modes;
  if (step_.preloaded && !step_.large_deflection)
    notes_.push_back(
        {"nonlinear_preload", fmt::format("step {} finds its modes about the equilibrium in large "
                                          "deflection, though the loads are of a linear step",
                                          number())});
  const bool linear_before = type == AnalysisType::statics && !step_.large_deflection;
  if ((about_loads && !step_.preloaded && !linear_before &&
       (step_.perturbation || step_.analysis.by_modes)) ||
      (before.preloaded && step_.analysis.by_modes))
    card_->place.fail(
        "sheaf lacks a perturbation about the loads of an earlier step, other than *FREQUENCY");
  if (!before.perturbation) general_ = before.conditions;
  Conditions& now = step_.conditions = std::move(before.conditions);
  if (step_.analysis.by_modes && before.analysis.by_modes) {
    step_.analysis.damping = before.analysis.damping;
    return;
  }
  if (before.perturbation && abaqus) now = general_;
  // Abaqus starts such a step afresh, and takes the loads up again after it. CalculiX drops only
  // some kinds, and for good.
  const bool modal = step_.analysis.by_modes;
  const bool all = abaqus ? step_.perturbation || modal : type == AnalysisType::buckling;
  if (all) now.face_loads.clear(), now.body_loads.clear();
  if (all || card_->has("PERTURBATION")) now.point_loads.clear();
  if (all || modal || card_->has("PERTURBATION")) now.temperatures.clear();
  if (!(abaqus ? all : modal || type == AnalysisType::modes)) return;
  for (auto& [freedom, given] : now.fixed) {
    if (given.step > 0) given.value = 0, given.as_before = false;
  }
}

void StepReader::end_step() {
  need_step();
  const Conditions& now = step_.conditions;
  double size = 50.0 * static_cast<double>(now.released.size());
  const bool prestressed = std::ranges::any_of(properties_.regions, [](const Region& region) {
    return static_cast<bool>(region.material.initial_by_cell);
  });
  if (prestressed && !step_.thermal && step_.perturbation && !step_.preloaded)
    notes_.push_back({"unused_initial_state",
                      fmt::format("step {} leaves out the initial stresses and strains; only a "
                                  "*FREQUENCY with PERTURBATION, after a static step, takes them",
                                  number())});
  bool moved = prestressed;
  for_each_given(step_.conditions,
                 [&](const Given& given) { size += 50, moved |= given.value != 0; });
  for (const auto& load : now.body_loads) size += static_cast<double>(load.second.first.size());
  for (const auto* prints : {&now.node_prints, &now.element_prints}) {
    for (const Print& print : *prints) size += static_cast<double>(print.items.size());
  }
  geometry_.spend(size, card_->place);
  if (!step_.perturbation && !step_.thermal && !step_.analysis.by_modes) stressed_ = moved;
  if (!step_.fixed_increments) stop_at_amplitudes();
  stop_at_time_points();
  // Abaqus damps only what the modes add to the motion of the supports.
  step_.analysis.damping.absolute = !geometry_.of_abaqus();
  out_.steps.push_back(step_);
  if (step_.preloaded) take_base_loads(out_.steps.back().conditions);
  open_ = false;
  // From here on a load keeps the value that it ended with.
  for_each_given(step_.conditions, [&](Given& given) {
    if (given.amplitude != nullptr && !given.amplitude->total_time)
      given.value *= std::exchange(given.amplitude, nullptr)
                         ->at(step_.period_start + step_.period - given.delay);
    given.before = given.value;
    if (given.amplitude != nullptr)
      given.before *=
          given.amplitude->at(step_.start + (step_.perturbation ? 0 : step_.period) - given.delay);
    given.held_before = !given.as_before;
  });
}

/// So that no increment steps over a peak of a load.
void StepReader::stop_at_amplitudes() {
  std::set<std::pair<const Amplitude*, double>> used;
  for_each_given(step_.conditions, [&](const Given& given) {
    if (given.amplitude != nullptr) used.emplace(given.amplitude, given.delay);
  });
  std::vector<double>& stops = step_.increments.stops;
  for (const auto& [amplitude, delay] : used) {
    geometry_.spend(static_cast<double>(amplitude->times.size()), card_->place);
    for (const double time : amplitude->times)
      stops.push_back((time + delay - (amplitude->total_time ? step_.start : 0)) / step_.period);
  }
  std::ranges::sort(stops);
}

/// As in CalculiX, the time points that any table names hold for all.
void StepReader::stop_at_time_points() {
  std::set<const TimePoints*> named;
  for (const auto* prints : {&step_.conditions.node_prints, &step_.conditions.element_prints}) {
    for (const Print& print : *prints) named.insert(print.time_points);
  }
  named.erase(nullptr);
  for (const TimePoints* points : named) {
    geometry_.spend(4.0 * static_cast<double>(points->times.size()), card_->place);
    for (const double time : points->times)
      step_.print_times.push_back((time - (points->total_time ? step_.start : 0)) / step_.period);
  }
  if (step_.transient && !named.empty())
    notes_.push_back(
        {"unused_time_points",
         fmt::format("step {} prints at its own increments, not at its time points", number())});
  std::ranges::sort(step_.print_times);
  std::ranges::copy(step_.print_times, std::back_inserter(step_.increments.stops));
  std::ranges::sort(step_.increments.stops);
}

/// The body stays as the last general step left it, and new supports hold it there.
void StepReader::take_base_loads(Conditions& now) const {
  now.point_loads = general_.point_loads;
  now.face_loads = general_.face_loads;
  now.body_loads = general_.body_loads;
  now.temperatures = general_.temperatures;
  for (auto& [freedom, given] : now.fixed) {
    const auto found = general_.fixed.find(freedom);
    found == general_.fixed.end() ? void(given.as_before = true) : void(given = found->second);
  }
}

History::History(const Geometry& geometry, const Properties& properties, Notes& notes) {
  StepReader(geometry, properties, *this, notes).read();
}

}  // namespace sheaf::formats::detail::deck
